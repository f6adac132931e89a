package proxmox

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// statsLag is how long a node's figures may still show a guest that has left, or lack one that has come.
const statsLag = 30 * time.Second

type ownUse struct{ cpu, memory int64 }

// readOwnUse finds what each node uses beside its guests, as Ceph and ZFS do. Around a
// migration the two sets of figures disagree, so the last sound ones are kept.
func (c *Cluster) readOwnUse(_ context.Context, s *survey) error {
	cores, bytes := make([]number, len(s.Hosts)), make([]number, len(s.Hosts))
	for vm, guest := range s.guests {
		if guest.rests() {
			continue
		}
		cores[s.VMs[vm].Host] += min(*cmp.Or(guest.CPU, new(number)), 1) * guest.MaxCPU
		bytes[s.VMs[vm].Host] += min(cmp.Or(guest.MemHost, *cmp.Or(guest.Mem, new(number))), guest.MaxMem)
	}
	stirred := len(s.Moving) > 0 || time.Since(time.Unix(0, c.movedAt.Load())) < statsLag
	for host, node := range s.nodes {
		h := &s.Hosts[host]
		if h.State == cluster.Unknown {
			continue
		}
		own := ownUse{
			cpu:    int64(min(max(*cmp.Or(node.CPU, new(number))*node.MaxCPU-cores[host], 0), node.MaxCPU) * number(cluster.Core)),
			memory: int64(min(max(*cmp.Or(node.Mem, new(number))-bytes[host], 0), node.MaxMem)),
		}
		if last, kept := c.ownUses.Load(h.ID); kept && stirred {
			own = last.(ownUse)
		}
		c.ownUses.Store(h.ID, own)
		h.OwnCPU, h.OwnMemory = min(own.cpu, h.Size[cluster.CPU]), min(own.memory, h.Size[cluster.Memory])
	}
	return nil
}

// readMoving holds room on the target of each migration under way.
func (c *Cluster) readMoving(ctx context.Context, s *survey) error {
	var tasks []task
	for vm, guest := range s.guests {
		if !guest.migrating() || s.Hosts[s.VMs[vm].Host].State == cluster.Unknown {
			continue
		}
		asked, _ := c.targets.Load(guest.vmid())
		target, ours := asked.(string)
		if !ours && tasks == nil {
			if err := c.get(ctx, "/cluster/tasks", &tasks); err != nil {
				return err
			}
		}
		last, found := moveSince(tasks, guest.vmid(), 0)
		underWay := found && last.EndTime == 0
		if !ours {
			target = c.targetOf(ctx, guest, last, underWay)
		}
		switch to, listed := s.hostOf[target]; {
		case listed && target != guest.Node:
			s.Moving = append(s.Moving, cluster.Move{VM: vm, From: s.VMs[vm].Host, To: to, Reason: "Proxmox is migrating it"})
		case !listed && underWay:
			for host := range s.Hosts {
				if host != s.VMs[vm].Host {
					s.doubt(host, "guest "+guest.vmid()+" may be on its way there")
				}
			}
		}
	}
	return nil
}

var targetInLog = regexp.MustCompile(`starting migration of (?:VM|CT) \d+ to node '([^']+)'`)

// targetOf returns where someone else is moving a guest, or "". Only the task's log and the HA manager say.
func (c *Cluster) targetOf(ctx context.Context, guest resource, t task, underWay bool) string {
	var lines []struct{ T string }
	if underWay && c.getKept(ctx, nodePath(t.Node, "tasks", t.UPID, "log"), &lines) == nil {
		if i := slices.IndexFunc(lines, func(line struct{ T string }) bool { return targetInLog.MatchString(line.T) }); i >= 0 {
			return targetInLog.FindStringSubmatch(lines[i].T)[1]
		}
	}
	var status struct {
		Manager struct {
			Services map[string]struct{ Target string } `json:"service_status"`
		} `json:"manager_status"`
	}
	if guest.HAState == "" || c.get(ctx, "/cluster/ha/status/manager_status", &status) != nil {
		return ""
	}
	return status.Manager.Services[guest.service()].Target
}
