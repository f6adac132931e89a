package libvirt

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	virt "github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/limit"
)

// volume is a file in a pool.
type volume struct {
	Pool string `xml:"pool,attr"`
	Name string `xml:"name,attr"`
}

func (v volume) String() string { return "volume " + v.Name + " in pool " + v.Pool }

// localDisk is a disk that a move copies.
type localDisk struct {
	volume
	device, format string
	// folder is set if the definition has the file's path, which the target must then match.
	folder string
	bytes  int64
}

func isFolder(pool *libvirtxml.StoragePool) bool { return pool.Type == "dir" || pool.Type == "fs" }

// folder returns the active pool of a name, if its volumes are files on the host's own storage.
func (s *survey) folder(name string) *libvirtxml.StoragePool {
	if i := slices.IndexFunc(s.pools, func(p libvirtxml.StoragePool) bool { return p.Name == name && isFolder(&p) }); i >= 0 {
		return &s.pools[i]
	}
	return nil
}

// readVolumes refreshes a pool first, as libvirt otherwise answers from when it last looked.
func (s *survey) readVolumes(conn *virt.Libvirt) error {
	s.volumes = map[volume]bool{}
	for i := range s.pools {
		pool := &s.pools[i]
		if !isFolder(pool) {
			continue
		}
		handle, err := conn.StoragePoolLookupByName(pool.Name)
		if err != nil {
			return err
		}
		// It is refused while a volume is being made, and the last figures must then do.
		if err := conn.StoragePoolRefresh(handle, 0); lost(err) {
			return err
		}
		_, size, _, free, errSize := conn.StoragePoolGetInfo(handle)
		listed, _, errList := conn.StoragePoolListAllVolumes(handle, 1, 0)
		if err := cmp.Or(errSize, errList); lost(err) {
			return err
		} else if err != nil {
			continue // With no room, it is sent nothing.
		}
		s.room = append(s.room, limit.Storage(pool.Name, int64(size), int64(free)))
		for _, v := range listed {
			s.volumes[volume{pool.Name, v.Name}] = true
		}
	}
	return nil
}

// readDisks finds how large a running guest's disks are, and which it would have after a restart.
func (g *guest) readDisks(conn *virt.Libvirt) error {
	g.capacities = map[string]int64{}
	for _, disk := range g.Devices.Disks {
		if disk.Target == nil || disk.Source == nil || disk.Source.File == nil && disk.Source.Volume == nil {
			continue
		}
		_, capacity, _, err := conn.DomainGetBlockInfo(g.after.domain, disk.Target.Dev, 0)
		if g.capacities[disk.Target.Dev] = int64(capacity); lost(err) {
			return err
		}
	}
	text, err := conn.DomainGetXMLDesc(g.after.domain, virt.DomainXMLInactive)
	if virt.IsNotFound(err) {
		return nil // It has just left.
	} else if err != nil {
		return err
	}
	var next guest
	if err = next.parse(text); err == nil {
		g.nextDisks = next.Devices.Disks
	}
	return err
}

// volumeOf returns the volume of a local folder that a disk's source is, if it is one.
func (s *survey) volumeOf(source *libvirtxml.DomainDiskSource) (v volume, found bool) {
	switch {
	case source == nil:
	case source.Volume != nil:
		return volume{source.Volume.Pool, source.Volume.Volume}, s.folder(source.Volume.Pool) != nil
	case source.File != nil:
		for i := range s.pools {
			if pool := &s.pools[i]; isFolder(pool) && path.Dir(source.File.File) == path.Clean(poolPath(pool)) {
				return volume{pool.Name, path.Base(source.File.File)}, true
			}
		}
	}
	return v, false
}

// userOf returns a VM of the host, running or not, that has a volume. It leaves one guest out.
func (s *survey) userOf(v volume, except *guest) string {
	is := func(source *libvirtxml.DomainDiskSource) bool { other, _ := s.volumeOf(source); return other == v }
	for _, g := range slices.Concat(s.guests, s.resting) {
		for _, disk := range slices.Concat(g.Devices.Disks, g.nextDisks) {
			uses := is(disk.Source)
			for layer := disk.BackingStore; layer != nil; layer = layer.BackingStore {
				uses = uses || is(layer.Source)
			}
			if uses && g != except {
				return g.Name
			}
		}
	}
	return ""
}

// demandsWithCopies is demandsOf for a running guest that may take its local disks along.
func (n *builder) demandsWithCopies(g *guest) *demands {
	s, rest, devices := n.surveys[g.host], g.Domain, *g.Devices
	local := func(disk libvirtxml.DomainDisk) string {
		d := demands{sharedPaths: n.sharedPaths, pools: s.pools}
		d.addDisk(disk.Source)
		return d.fixed
	}
	var copies []localDisk
	var hindrance string
	rest.Devices, devices.Disks = &devices, nil
	for _, disk := range g.Devices.Disks {
		if what := local(disk); what != "" {
			copied, cause := s.copyOf(g, disk)
			if cause == "" {
				copies = append(copies, copied)
				continue
			}
			hindrance = cmp.Or(hindrance, what+" is not copied: "+cause)
		}
		devices.Disks = append(devices.Disks, disk)
	}
	for _, disk := range g.nextDisks {
		v, _ := s.volumeOf(disk.Source)
		if what := local(disk); what != "" && !slices.ContainsFunc(copies, func(c localDisk) bool { return c.volume == v }) {
			hindrance = cmp.Or(hindrance, what+" is not copied: it is attached only at the next start")
		}
	}
	d := demandsOf(&rest, s.pools, n.sharedPaths)
	d.fixed, d.copies = cmp.Or(hindrance, d.fixed), copies
	return d
}

// copyOf returns a disk as it would be copied, or why it is not.
func (s *survey) copyOf(g *guest, disk libvirtxml.DomainDisk) (_ localDisk, cause string) {
	v, inPool := s.volumeOf(disk.Source)
	if !inPool || disk.Target == nil {
		return localDisk{}, "it is in no pool of the type dir or fs"
	}
	copied := localDisk{volume: v, device: disk.Target.Dev, bytes: g.capacities[disk.Target.Dev], format: cmp.Or(disk.Driver, new(libvirtxml.DomainDiskDriver)).Type}
	if disk.Source.File != nil {
		copied.folder = path.Dir(disk.Source.File.File)
	}
	switch other := s.userOf(v, g); {
	case disk.ReadOnly != nil || disk.Shareable != nil || disk.Transient != nil:
		cause = "it is read-only, shareable or transient"
	case disk.BackingStore != nil && disk.BackingStore.Format != nil:
		cause = "it has a backing file"
	case copied.format != "raw" && copied.format != "qcow2", disk.Encryption != nil, disk.Source.Encryption != nil, disk.Source.Slices != nil:
		cause = "it is not a plain raw or qcow2 image"
	case disk.Mirror != nil:
		cause = "a block job runs on it"
	case other != "":
		cause = other + " has it too"
	case copied.bytes == 0:
		cause = "its size could not be read"
	}
	return copied, cause
}

// roomFor returns what some disks take of their pools.
func roomFor(copies []localDisk) (disks cluster.Amounts) {
	for _, c := range copies {
		disks = disks.Plus(cluster.Amounts{cluster.LocalDisk(c.Pool, c.bytes)}, +1)
	}
	return disks
}

// lacksFor returns what, beside room, a host lacks to be sent some disks. libvirt would write
// over a volume of the same name, whoever it belongs to.
func (s *survey) lacksFor(copies []localDisk) (missing []string) {
	for _, c := range copies {
		switch pool := s.folder(c.Pool); {
		case pool == nil:
			missing = append(missing, "pool "+c.Pool)
		case c.folder != "" && c.folder != path.Clean(poolPath(pool)):
			missing = append(missing, fmt.Sprintf("pool %s at %s", c.Pool, c.folder))
		case s.volumes[c.volume]:
			missing = append(missing, "a target with no "+c.String())
		}
	}
	return missing
}
