package proxmoxtest

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
)

// volume is a disk on the storage "local".
type volume struct {
	id            string
	gib           int64
	cdrom, unused bool
}

func (g *Guest) volumes() (volumes []volume) {
	for key, value := range g.Config {
		text := fmt.Sprint(value)
		if id, _, _ := strings.Cut(text, ","); strings.HasPrefix(id, "local:") {
			v := volume{id: id, cdrom: strings.Contains(text, "media=cdrom"), unused: strings.HasPrefix(key, "unused")}
			if _, size, _ := strings.Cut(text, "size="); strings.HasSuffix(size, "G") {
				_, _ = fmt.Sscanf(size, "%dG", &v.gib) // Anything else is too small to count.
			}
			volumes = append(volumes, v)
		}
	}
	return volumes
}

// localUse returns the size of a node's own storage, and what is in use of it, in GiB.
func (c *Cluster) localUse(n Node) (size, used int64) {
	for _, g := range c.Guests {
		for _, v := range g.volumes() {
			if g.Node == n.Name || g.Replica == n.Name {
				used += v.gib
			}
		}
	}
	return int64(cmp.Or(n.LocalGiB, 100)), used
}

func (s *Server) storageStatus(r *http.Request) any {
	n := s.cluster.node(r.PathValue("node"))
	if r.PathValue("id") != "local" {
		return failure{500, "storage '" + r.PathValue("id") + "' does not exist"}
	}
	size, used := s.cluster.localUse(*n)
	used += int64(n.JustFilledGiB)
	return Object{"active": 1, "enabled": 1, "shared": 0, "total": size << 30, "used": used << 30, "avail": (size - used) << 30}
}

// copyFailure returns why a guest's local disks would not arrive. Proxmox finds these only in the task.
func (c *Cluster) copyFailure(g *Guest, to string, withDisks bool) string {
	live, replicated := !g.Stopped && !g.Container, g.Replica == to
	if live && g.Replica != "" && !replicated {
		return "Cannot live-migrate replicated VM to node '" + to + "' - not a replication target"
	}
	size, used := c.localUse(*c.node(to))
	used += int64(c.node(to).JustFilledGiB)
	for _, v := range g.volumes() {
		switch used += pick(replicated, 0, v.gib); {
		case v.cdrom && !strings.Contains(v.id, "cloudinit"):
			return "local cdrom image"
		case v.cdrom:
		case strings.Contains(v.id, "base-"):
			return "can't migrate '" + v.id + "' as it's a clone"
		case !strings.Contains(v.id, fmt.Sprintf("-%d-", g.ID)):
			return "owned by other VM"
		case live && !v.unused && !withDisks:
			return "can't live migrate attached local disks without with-local-disks option"
		case live && g.Config["parent"] != nil && !replicated:
			return "online storage migration not possible if non-replicated snapshot exists"
		case used > size:
			return "out of space"
		}
	}
	return ""
}
