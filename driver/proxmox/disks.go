package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/limit"
)

var (
	// ownVolume matches a whole image and gives its owner. That of a linked clone begins with its base.
	ownVolume = regexp.MustCompile(`^(?:\d+/)?(?:vm|subvol)-(\d+)-[^/]*$`)
	sizeForm  = regexp.MustCompile(`^(\d+(?:\.\d+)?)([KMGT]?)$`)
	// copiedTypes are the kinds of storage that Proxmox migrates volumes from.
	copiedTypes = []string{"dir", "btrfs", "zfspool", "lvmthin", "lvm"}
)

// volume is a disk on a node's own storage.
type volume struct {
	id, storage string
	// bytes is 0 if the configuration does not say, as for an unused disk.
	bytes int64
	// generated is a cloud-init drive, which is tiny and can be made again.
	generated, replicable bool
}

func bytesOf(size string) int64 {
	parts := sizeForm.FindStringSubmatch(size)
	if parts == nil {
		return 0
	}
	value, _ := strconv.ParseFloat(parts[1], 64)
	for range strings.Index(" KMGT", cmp.Or(parts[2], " ")) {
		value *= 1024
	}
	return int64(min(value, 1<<50))
}

// addVolume notes a disk on local storage, or returns why Proxmox would not copy it.
func (s *survey) addVolume(t *ties, guest resource, id, text string) (hindrance string) {
	storage, name, _ := strings.Cut(id, ":")
	kind, owner := s.storages[storage][0].PluginType, ownVolume.FindStringSubmatch(name)
	v := volume{id: id, storage: storage, bytes: bytesOf(option(text, "size")), replicable: kind == "zfspool" && option(text, "replicate") != "0"}
	switch v.generated = option(text, "media") == "cdrom"; {
	case v.generated && !strings.Contains(name, "-cloudinit"):
		return "is an ISO image"
	case !slices.Contains(copiedTypes, kind):
		return "is on a kind of storage that Proxmox does not copy from"
	case owner == nil || owner[1] != guest.vmid():
		return "is a linked clone, or not its own"
	}
	t.volumes = append(t.volumes, v)
	return ""
}

// settleVolumes gives a guest the room that its copies need. It returns whether they can be made,
// and to any node with that room.
func (s *survey) settleVolumes(vm int, replicated bool, replicas []int) (anywhere bool) {
	t := &s.ties[vm]
	var disks cluster.Amounts
	for _, v := range t.volumes {
		var cause string
		switch t.storages = append(t.storages, v.storage); {
		case v.generated:
		case replicated && (len(replicas) == 0 || !v.replicable):
			cause = "is left out of its replication, or that is disabled"
		case replicated:
			// Only the changes are sent, to a node that has the rest.
		case t.snapshots:
			cause = "has snapshots, and is not replicated"
		case v.bytes == 0:
			cause = "is unused, or of no stated size"
		default:
			disks = disks.Plus(cluster.Amounts{cluster.LocalDisk(v.storage, v.bytes)}, +1)
		}
		if cause != "" {
			t.fixed = cmp.Or(t.fixed, "its local disk "+v.id+" "+cause)
		}
	}
	if t.fixed != "" || disks == nil {
		return false
	}
	s.VMs[vm].Needs = &cluster.Needs{Named: disks}
	return true
}

// readStorage gives each node the room of its own storages.
func (c *Cluster) readStorage(_ context.Context, s *survey) error {
	if !c.moves.CopyLocalDisks {
		return nil
	}
	limit.AddStorage(s.Snapshot, func(host int) (room cluster.Amounts) {
		for _, name := range slices.Sorted(maps.Keys(s.storages)) {
			for _, row := range s.storages[name] {
				if row.Node == s.Hosts[host].ID && row.Shared == 0 && row.Status == "available" && s.Hosts[host].State != cluster.Unknown {
					room = append(room, limit.Storage(name, int64(row.MaxDisk), int64(row.MaxDisk-row.Disk)))
				}
			}
		}
		return room
	})
	return nil
}

// checkRoom asks the target itself about its storage, since the cluster's figures lag.
func (c *Cluster) checkRoom(ctx context.Context, vm *cluster.VM, volumes []volume, to string) error {
	var room cluster.Amounts
	asked := map[string]bool{}
	for _, v := range volumes {
		if asked[v.storage] {
			continue
		}
		asked[v.storage] = true
		var status struct{ Active, Total, Avail number }
		if err := c.get(ctx, nodePath(to, "storage", v.storage, "status"), &status); err != nil {
			return err
		} else if status.Active == 0 {
			return fmt.Errorf("its storage %s is not active", v.storage)
		}
		room = append(room, limit.Storage(v.storage, int64(status.Total), int64(status.Avail)))
	}
	return limit.Holds(to, room, vm.Disks())
}
