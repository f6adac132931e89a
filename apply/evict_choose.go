package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

// outlook is the cluster with a run's cordons in place.
type outlook struct {
	view
	ledger *cluster.Ledger
}

func (e *eviction) outlook(now view) outlook {
	s := *now.Snapshot
	s.Hosts = slices.Clone(s.Hosts)
	for i := range s.Hosts {
		h := &s.Hosts[i]
		h.Cordoned = h.Cordoned || e.closed[h.ID] != driver.Open || h.State != cluster.On
	}
	return outlook{view{&s, now.hosts, now.vms}, cluster.NewLedger(&s)}
}

// places returns up to some hosts on which a move's replacement could start, the planned one first.
func (o outlook) places(step Step, most int) (hosts []int) {
	vm := o.vms[step.VM]
	consider := func(host int) {
		if len(hosts) < most && o.ledger.FitsWith(vm, host, cluster.Checked) && host != o.ledger.Host(vm) && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	if planned, exists := o.hosts[step.Host]; exists {
		consider(planned)
	}
	for host := 0; host < len(o.Hosts) && len(hosts) < most; host++ {
		consider(host)
	}
	return hosts
}

// obstacle says why a move has no place.
func (o outlook) obstacle(step Step) string {
	vm := o.vms[step.VM]
	if !o.ledger.Movable(vm) {
		return o.ledger.Obstacle(vm, o.ledger.Host(vm), cluster.Checked)
	}
	why := "no host could take its replacement"
	if planned, exists := o.hosts[step.Host]; exists {
		why += ": " + o.ledger.Obstacle(vm, planned, cluster.Checked)
	}
	return why
}

// waiting returns the moves yet to be made from a host, or from any if it is "".
func (e *eviction) waiting(host string) (moves []int) {
	for _, i := range e.order {
		if e.steps[i].Status == Planned && (host == "" || e.steps[i].From == host) {
			moves = append(moves, i)
		}
	}
	return moves
}

// unplaced makes some moves on the ledger, in any order that works, and returns those left without a place.
func (e *eviction) unplaced(o outlook, moves []int) []int {
	for before := len(moves) + 1; len(moves) < before; {
		before = len(moves)
		moves = slices.DeleteFunc(moves, func(i int) bool {
			hosts := o.places(e.steps[i], 1)
			if len(hosts) > 0 {
				o.ledger.Assign(o.vms[e.steps[i].VM], hosts[0])
			}
			return len(hosts) > 0
		})
	}
	return moves
}

// rehearse refuses, in a dry run, what has no place as the cluster now is.
func (e *eviction) rehearse(now view) error {
	o := e.outlook(now)
	for _, step := range e.steps {
		if host, exists := o.hosts[step.Host]; step.Action == PowerOn && exists && e.closed[step.Host] == driver.Open {
			o.ledger.SetInService(host, now.Hosts[host].Usable())
		}
	}
	for _, i := range e.unplaced(o, e.waiting("")) {
		if e.steps[i].Status == Planned {
			e.refuse(i, o.obstacle(e.steps[i]))
		}
	}
	if len(e.plan.Blocked) > 0 && failures(e.steps) == nil {
		return fmt.Errorf("%w: %s is blocked", ErrUnfinished, e.plan.Basis.VMs[e.plan.Blocked[0].VM].Title())
	}
	return nil
}

// nextBatch returns the evictions to make now. If there are none, it refuses what is in the way.
func (e *eviction) nextBatch(ctx context.Context) (batch []int, err error) {
	var o outlook
	stuck, why := -1, ""
	// A budget, or a replacement that an earlier run left starting, may soon allow more.
	e.poll(ctx, grace, func() bool {
		var now view
		if now, err = e.look(ctx); err != nil {
			return true
		}
		for _, i := range e.waiting("") {
			if now.place(e.steps[i].VM) != e.steps[i].From {
				e.set(i, DoneBefore, "")
			}
		}
		o = e.outlook(now)
		batch, stuck, why = e.choose(o)
		return len(batch) > 0 || stuck < 0 || o.ledger.Movable(o.vms[e.steps[stuck].VM])
	})
	if err = cmp.Or(err, ctx.Err()); err == nil && len(batch) == 0 && stuck >= 0 {
		e.refuse(stuck, why)
		for _, i := range e.waiting("") {
			if e.steps[i].Status == Planned && !o.ledger.Movable(o.vms[e.steps[i].VM]) && !o.ledger.Movable(o.vms[e.steps[stuck].VM]) {
				e.refuse(i, o.obstacle(e.steps[i])) // It has had the same wait.
			}
		}
	}
	return batch, err
}

// choose returns moves that cannot take each other's last place, wherever the cluster starts
// them, and the first move that has none.
func (e *eviction) choose(o outlook) (batch []int, stuck int, why string) {
	stuck = -1
	fewest, hopeless := e.Parallel, map[string]bool{}
	for _, i := range e.waiting("") {
		step := e.steps[i]
		if len(batch) >= fewest {
			break
		} else if hopeless[step.From] || slices.ContainsFunc(batch, func(j int) bool { return o.related(step.VM, e.steps[j].VM) }) {
			continue
		}
		places, left := len(o.places(step, fewest)), []int{i}
		if places > 0 {
			left = nil
		}
		// Half of a host's evictions would free nothing.
		o.ledger.Try(func() {
			if places > 0 && e.closed[step.From] == driver.Emptying && !e.begun[step.From] {
				left = e.unplaced(o, e.waiting(step.From))
				hopeless[step.From] = len(left) > 0
			}
			if len(left) > 0 && stuck < 0 {
				stuck, why = left[0], o.obstacle(e.steps[left[0]])
			}
		})
		if len(left) == 0 && places > len(batch) {
			batch, fewest = append(batch, i), places
		}
	}
	return batch, stuck, why
}

// related reports whether the eviction of one VM bears on whether another may be evicted.
func (o outlook) related(a, b string) bool {
	x, y := o.vms[a], o.vms[b]
	shares := func(label string) bool {
		return o.VMs[x].Labels[label] != "" && o.VMs[x].Labels[label] == o.VMs[y].Labels[label]
	}
	return shares(driver.OwnerLabel) || shares(driver.BudgetLabel) || slices.ContainsFunc(o.ledger.RulesOf(x), func(rule int) bool {
		return o.Rules[rule].Kind != cluster.Pin && slices.Contains(o.ledger.RulesOf(y), rule)
	})
}
