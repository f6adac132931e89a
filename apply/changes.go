package apply

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
)

// comparison words how a cluster differs from a plan's basis, apart from its load
// and from what the plan itself has done.
type comparison struct {
	then, now view
	// switched holds the hosts whose power state is the plan's doing.
	switched map[string]bool
	routes   map[string]route
	found    []string
}

func (c *comparison) note(when bool, format string, args ...any) {
	if when {
		c.found = append(c.found, fmt.Sprintf(format, args...))
	}
}

func (c *comparison) changes() []string {
	c.compareHosts()
	c.compareVMs()
	if len(c.found) == 0 { // A host or VM that came or went would change its rules too.
		c.compareGroups()
		c.comparePins()
	}
	then, now := c.then.Overcommit, c.now.Overcommit
	c.note(cmp.Or(then.CPU, 1) != cmp.Or(now.CPU, 1), "the overcommit of CPU is %v, not %v", cmp.Or(now.CPU, 1), cmp.Or(then.CPU, 1))
	c.note(cmp.Or(then.Memory, 1) != cmp.Or(now.Memory, 1), "the overcommit of memory is %v, not %v", cmp.Or(now.Memory, 1), cmp.Or(then.Memory, 1))
	c.note(cmp.Or(then.CPUUsed, 1) != cmp.Or(now.CPUUsed, 1), "the limit on CPU in use is %v, not %v", cmp.Or(now.CPUUsed, 1), cmp.Or(then.CPUUsed, 1))
	c.note(!slices.Equal(c.then.Spares, c.now.Spares), "the rules for spare hosts are %q, not %q", c.now.Spares, c.then.Spares)
	return c.found
}

func (c *comparison) compareHosts() {
	for _, then := range c.then.Hosts {
		i, ok := c.now.hosts[then.ID]
		if c.note(!ok, "the host %s is gone", then.ID); !ok {
			continue
		}
		now := &c.now.Hosts[i]
		c.note(now.State != then.State && !c.switched[then.ID], "the host %s is %s, not %s", then.ID, now.State, then.State)
		if now.State == cluster.Unknown || then.State == cluster.Unknown {
			continue
		}
		c.note(now.Maintenance && !then.Maintenance, "the host %s has gone into maintenance", then.ID)
		c.note(!now.Maintenance && then.Maintenance, "the host %s has left maintenance", then.ID)
		// A host seldom boots with exactly the memory it had; each move's check covers that.
		if !c.switched[then.ID] {
			c.compareSizes("host "+then.ID, then.Size, now.Size)
			c.note(now.Reserved != then.Reserved, "the host %s reserves %s, not %s", then.ID, cluster.Memory.Format(now.Reserved), cluster.Memory.Format(then.Reserved))
		}
	}
	for _, now := range c.now.Hosts {
		_, ok := c.then.hosts[now.ID]
		c.note(!ok, "the host %s is new", now.ID)
	}
}

func (c *comparison) compareSizes(name string, then, now cluster.Resources) {
	for i := range then {
		if r := cluster.Resource(i); then[r] != now[r] {
			c.note(true, "the %s of the %s is %s, not %s", r, name, r.Format(now[r]), r.Format(then[r]))
		}
	}
}

func (c *comparison) compareVMs() {
	landing := make(map[string]string)
	for _, m := range c.then.Moving {
		landing[c.then.VMs[m.VM].ID] = c.then.Hosts[m.To].ID
	}
	for _, then := range c.then.VMs {
		route, planned := c.routes[then.ID]
		i, ok := c.now.vms[then.ID]
		hidden := !ok && c.then.place(then.ID) != "" && c.now.state(c.then.place(then.ID)) == cluster.Unknown
		if c.note(!ok && !route.moving && !hidden, "the VM %s is not running", then.ID); !ok || route.moving {
			continue
		}
		now, place, expected := &c.now.VMs[i], c.now.place(then.ID), cmp.Or(route.host, c.then.place(then.ID))
		c.note(place != expected && (place == "" || place != landing[then.ID]), "the VM %s is on %s, not %s", then.ID, cmp.Or(place, "no host"), cmp.Or(expected, "no host"))
		c.compareSizes("VM "+then.ID, then.Size, now.Size)
		c.note(planned && !route.started && now.Fixed != "", "the VM %s cannot move: %s", then.ID, now.Fixed)
	}
	for _, now := range c.now.VMs {
		_, ok := c.then.vms[now.ID]
		c.note(!ok, "the VM %s is new", now.ID)
	}
	for _, m := range c.now.Moving {
		vm, to := c.now.VMs[m.VM].ID, c.now.Hosts[m.To].ID
		c.note(!c.routes[vm].moving && landing[vm] != to, "the VM %s is moving to %s", vm, to)
	}
}

func (c *comparison) compareGroups() {
	then, now := c.then.groups(), c.now.groups()
	for _, rule := range slices.Sorted(maps.Keys(then)) {
		c.note(!now[rule], "the rule %s is gone", rule)
	}
	for _, rule := range slices.Sorted(maps.Keys(now)) {
		c.note(!then[rule], "the rule %s is new", rule)
	}
}

// groups words the rules other than pins and preferences, whatever the order of their VMs.
func (v view) groups() map[string]bool {
	rules := make(map[string]bool)
	for _, rule := range v.Rules {
		if rule.Kind == cluster.Pin || rule.Prefer {
			continue
		}
		var ids []string
		for _, vm := range rule.VMs {
			ids = append(ids, v.VMs[vm].ID)
		}
		slices.Sort(ids)
		rules[fmt.Sprintf("%s (%s)%s", rule.Kind, strings.Join(ids, ", "), rule.Terms())] = true
	}
	return rules
}

// comparePins compares what the pins allow, and not their wording: a driver derives
// them from the hosts that answer, and from where each VM is.
func (c *comparison) comparePins() {
	var hosts []string
	for _, h := range c.then.Hosts {
		if h.State == cluster.On && c.now.state(h.ID) == cluster.On {
			hosts = append(hosts, h.ID)
		}
	}
	then, now := c.then.pinned(hosts), c.now.pinned(hosts)
	for _, vm := range c.then.VMs {
		if _, seen := c.now.vms[vm.ID]; !seen || c.routes[vm.ID].started {
			continue
		}
		if before, after := then(vm.ID), now(vm.ID); !slices.Equal(before, after) {
			c.note(true, "the VM %s may run on [%s], not [%s]", vm.ID, strings.Join(after, ", "), strings.Join(before, ", "))
		}
	}
}

// pinned returns a function that says which of the hosts a VM's pins allow.
func (v view) pinned(hosts []string) func(vm string) []string {
	ledger := cluster.NewLedger(v.Snapshot)
	return func(id string) []string {
		return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return ledger.Misfit(v.vms[id], v.hosts[host]).Refused() })
	}
}
