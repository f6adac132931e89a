package libvirt

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// need is something that a VM's host must have.
type need struct {
	// name is how messages call it.
	name string
	// identity tells apart things of one name.
	identity string
}

func networkNeed(name string) need   { return need{name: "network " + name} }
func interfaceNeed(name string) need { return need{name: "interface " + name} }

func filterNeed(name string) need { return need{name: "network filter " + name} }

// secretNeed is met by a secret of this UUID or usage. Its value is never read.
func secretNeed(id string) need {
	return need{"its disk's secret", strings.ReplaceAll(strings.ToLower(id), "-", "")}
}

// poolNeed is met by a pool of the same name, source and mount point.
func poolNeed(pool *libvirtxml.StoragePool) need {
	parts := []string{pool.Type, poolPath(pool)}
	if source := pool.Source; source != nil {
		parts = append(parts, source.Name)
		if source.Dir != nil {
			parts = append(parts, source.Dir.Path)
		}
		for _, host := range source.Host {
			parts = append(parts, host.Name)
		}
		for _, device := range source.Device {
			parts = append(parts, device.Path)
		}
	}
	slices.Sort(parts[2:])
	return need{"pool " + pool.Name, strings.Join(parts, "\n")}
}

func poolPath(pool *libvirtxml.StoragePool) string {
	if pool.Target == nil {
		return ""
	}
	return pool.Target.Path
}

func isNetworked(pool *libvirtxml.StoragePool) bool {
	return slices.Contains([]string{"netfs", "rbd", "gluster", "iscsi", "iscsi-direct"}, pool.Type)
}

func holds(pool *libvirtxml.StoragePool, file string) bool {
	if pool.Type != "iscsi" {
		return under(file, poolPath(pool))
	}
	// Its folder under /dev also holds local disks. Its own carry the target's name.
	return pool.Source != nil && slices.ContainsFunc(pool.Source.Device, func(device libvirtxml.StoragePoolSourceDevice) bool {
		return strings.Contains(file, "-iscsi-"+device.Path+"-lun-")
	})
}

func under(file, folder string) bool {
	return folder != "" && strings.HasPrefix(path.Clean(file)+"/", strings.TrimSuffix(path.Clean(folder), "/")+"/")
}

// readOffers takes a list that the daemon refuses to give as empty, which keeps VMs
// that need something on it away.
func (s *survey) readOffers(conn *virt.Libvirt) error {
	networks, _, errNetworks := conn.ConnectListAllNetworks(1, virt.ConnectListNetworksActive)
	for _, network := range networks {
		s.offers[networkNeed(network.Name)] = true
		if bridge, err := conn.NetworkGetBridgeName(network); err == nil {
			s.offers[interfaceNeed(bridge)] = true
		}
	}
	interfaces, _, errInterfaces := conn.ConnectListAllInterfaces(1, 0)
	for _, device := range interfaces {
		s.offers[interfaceNeed(device.Name)] = true
	}
	secrets, _, errSecrets := conn.ConnectListAllSecrets(1, 0)
	for _, secret := range secrets {
		s.offers[secretNeed(fmt.Sprintf("%x", secret.UUID))], s.offers[secretNeed(secret.UsageID)] = true, true
	}
	// A session daemon has no filters, and refuses to say so.
	filters, _, _ := conn.ConnectListAllNwfilters(1, 0)
	for _, filter := range filters {
		s.offers[filterNeed(filter.Name)] = true
	}
	for i, err := range []error{errNetworks, errInterfaces, errSecrets, s.readPools(conn)} {
		if lost(err) {
			return err
		} else if err != nil {
			s.warnings = append(s.warnings, fmt.Sprintf("does not list its %s (%v)", [...]string{"networks", "interfaces", "secrets", "storage pools"}[i], err))
		}
	}
	return nil
}

func (s *survey) readPools(conn *virt.Libvirt) error {
	pools, _, err := conn.ConnectListAllStoragePools(1, virt.ConnectListStoragePoolsActive)
	for _, listed := range pools {
		text, err := conn.StoragePoolGetXMLDesc(listed, 0)
		if err != nil {
			return err
		}
		var pool libvirtxml.StoragePool
		if err := pool.Unmarshal(text); err != nil {
			return err
		}
		s.pools = append(s.pools, pool)
		s.offers[poolNeed(&pool)] = true
	}
	slices.SortFunc(s.pools, func(a, b libvirtxml.StoragePool) int { return cmp.Compare(a.Name, b.Name) })
	return err
}

// offerInterfacesOf notes that what a guest is plugged into exists, listed or not.
func (s *survey) offerInterfacesOf(g *guest) {
	var d demands
	d.addInterfaces(g.Devices.Interfaces)
	for _, n := range d.needs {
		if strings.HasPrefix(n.name, interfaceNeed("").name) {
			s.offers[n] = true
		}
	}
}
