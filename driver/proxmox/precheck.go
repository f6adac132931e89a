package proxmox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/limit"
)

var _ driver.Checker = (*Cluster)(nil)

// CanMove reads a guest's configuration again, asks Proxmox's pre-check, and returns
// what stands against the move.
func (c *Cluster) CanMove(ctx context.Context, vm, _, to string) error {
	in, err := c.inventory(ctx, sightAge)
	if err != nil {
		return err
	}
	s, err := c.survey(ctx, in, vm)
	if err != nil {
		return err
	}
	guest := slices.IndexFunc(s.VMs, func(v cluster.VM) bool { return v.ID == vm })
	target, listed := s.hostOf[to]
	switch {
	case guest < 0:
		return fmt.Errorf("guest %s does not run: %w", vm, driver.ErrMissing)
	case !listed:
		return fmt.Errorf("there is no node %s", to)
	case s.VMs[guest].Fixed != "" && s.Hosts[target].State != cluster.Unknown:
		return fmt.Errorf("guest %s cannot migrate: %s", vm, s.VMs[guest].Fixed)
	case s.ties[guest].unchecked:
		return fmt.Errorf("the token lacks VM.Migrate on guest %s", vm)
	}
	if pin := s.pinAgainst(guest, target); pin != nil {
		return fmt.Errorf("guest %s cannot go to %s: %s", vm, to, pin.Name)
	}
	if s.Hosts[target].State != cluster.Unknown {
		if err := c.checkRoom(ctx, &s.VMs[guest], s.ties[guest].volumes, to); err != nil {
			return fmt.Errorf("guest %s cannot go to %s: %w", vm, to, err)
		}
	}
	return nil
}

// objections holds, by node and then by cause, the things that a pre-check holds against it.
type objections map[string]map[string]json.RawMessage

func (c *Cluster) precheck(ctx context.Context, s *survey, guest resource, t *ties) error {
	// allowed_nodes is of no use: version 8 leaves it out for a VM that runs.
	var check struct {
		Running number
		Disks   []struct {
			VolID     string
			Snapshots map[string]any `json:"referenced_in_snapshot"`
		} `json:"local_disks"`
		Resources   []string   `json:"local_resources"`
		OfVM        objections `json:"not_allowed_nodes"`
		OfContainer objections `json:"not-allowed-nodes"`
	}
	err := c.get(ctx, guest.path("migrate"), &check)
	switch {
	case refused(err, http.StatusForbidden):
		t.unchecked = true
		return nil
	case guest.Type == "lxc" && unknownCall(err): // before version 9
		return nil
	case check.Running != 0 && guest.rests():
		t.fixed = "it has just been started"
	case len(check.Resources) > 0:
		t.fixed = "it uses a local device (" + check.Resources[0] + ")"
	}
	for _, disk := range check.Disks {
		// Only the pre-check knows of the disks of snapshots and of pending changes.
		if t.snapshots = t.snapshots || len(disk.Snapshots) > 0; !slices.ContainsFunc(t.volumes, func(v volume) bool { return v.id == disk.VolID }) {
			t.fixed = cmp.Or(t.fixed, "it has a local disk ("+disk.VolID+")")
		}
	}
	t.barred = map[string][]string{}
	for _, found := range []objections{check.OfVM, check.OfContainer} {
		for node, causes := range found {
			for _, cause := range slices.Sorted(maps.Keys(causes)) {
				for _, reason := range s.reasons(cause, causes[cause]) {
					t.barred[reason] = append(t.barred[reason], node)
				}
			}
		}
	}
	return err
}

// reasons words one objection. A node that is allowed may be listed with an empty
// one, and new versions add causes.
func (s *survey) reasons(cause string, detail json.RawMessage) (reasons []string) {
	var things []any
	var blockers []struct{ SID, Cause string }
	switch {
	case json.Unmarshal(detail, &things) == nil && len(things) == 0:
		return nil
	case cause != "blocking-ha-resources" || json.Unmarshal(detail, &blockers) != nil:
		return []string{fmt.Sprintf("Proxmox's pre-check: %.40s", cause)}
	}
	for _, blocker := range blockers {
		switch {
		case blocker.Cause == "node-affinity":
			reasons = append(reasons, "HA lets it leave the nodes that its rule prefers only while they are in HA maintenance")
		// One that runs may itself move away, which its rule accounts for.
		case !slices.ContainsFunc(s.guests, func(guest resource) bool { return guest.service() == blocker.SID && guest.active() }):
			reasons = append(reasons, apartFromStopped(blocker.SID))
		}
	}
	return reasons
}

// addBarred keeps guests off the nodes that the pre-check refuses, where no pin does already.
func (s *survey) addBarred() {
	for vm, t := range s.ties {
		for _, reason := range slices.Sorted(maps.Keys(t.barred)) {
			barred := func(host int) bool { return slices.Contains(t.barred[reason], s.Hosts[host].ID) }
			closed := func(host int) bool { return s.pinAgainst(vm, host) != nil }
			for host := range s.Hosts {
				if barred(host) && !closed(host) {
					limit.Migrate(s.Snapshot, vm, reason, func(host int) bool { return !barred(host) && !closed(host) })
					break
				}
			}
		}
	}
}

func (s *survey) pinAgainst(vm, host int) *cluster.Rule {
	for i := range s.Rules {
		if r := &s.Rules[i]; r.Kind == cluster.Pin && !r.Prefer && !slices.Contains(r.Hosts, host) && slices.Contains(r.VMs, vm) {
			return r
		}
	}
	return nil
}

func apartFromStopped(service string) string {
	return fmt.Sprintf("HA keeps it apart from the stopped %.40s", service)
}
