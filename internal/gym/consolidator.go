package gym

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
)

var consolidateColumns = []string{
	"fleet_cpu", "hosts_on", "time_of_day",
	"empties", "relieves", "cpu", "peak_cpu", "memory", "idle_watts", "moves", "target_cpu", "target_peak_cpu", "wakes",
}

const (
	// hostColumn is where those columns begin that differ from action to action.
	hostColumn = 3
	// recentSamples is how far back a VM's peak is looked for.
	recentSamples = 12
	day           = 24 * time.Hour
)

// consolidator builds a round's plan an action at a time. Row 0 ends the round, a row for each
// host empties it, and a further row for each relieves it of one VM. No VM moves twice in a
// round, so every round ends.
type consolidator struct {
	view
	choose chooser

	snapshot *cluster.Snapshot
	ledger   cluster.Ledger
	hosts    []hostLoad
	// demand and peak hold each VM's MIPS.
	demand, peak []float64
	moved        []bool
	// open lists the hosts that are awake and not empty, once the moves so far are made.
	open []int
}

type hostLoad struct {
	// vms has the busiest first, but for those that came in this round.
	vms                []int
	mips, demand, peak float64
}

// An effect is what an action would do.
type effect struct {
	moves []cluster.Move
	// cpu and peak are the highest shares that it leaves on a target.
	cpu, peak float64
	wakes     bool
}

func (p *consolidator) Plan(s *cluster.Snapshot) (cluster.Plan, error) {
	p.read(s)
	var moves []cluster.Move
	for {
		effects := p.show()
		action, err := p.ask(p.choose)
		if err != nil || action == 0 {
			return consolidate.PlanOf(s, moves), err
		}
		for _, m := range effects[action].moves {
			p.ledger.Put(m.VM, m.Seat())
			from := &p.hosts[m.From]
			from.vms = slices.DeleteFunc(from.vms, func(vm int) bool { return vm == m.VM })
			p.hosts[m.To].vms, p.moved[m.VM] = append(p.hosts[m.To].vms, m.VM), true
			p.count(m.VM, m.From, -1)
			p.count(m.VM, m.To, +1)
			moves = append(moves, m)
		}
	}
}

func (p *consolidator) read(s *cluster.Snapshot) {
	p.snapshot, p.hosts = s, make([]hostLoad, len(s.Hosts))
	p.demand, p.peak, p.moved = make([]float64, len(s.VMs)), make([]float64, len(s.VMs)), make([]bool, len(s.VMs))
	p.ledger.Reset(s)
	for i := range s.VMs {
		vm := &s.VMs[i]
		p.demand[i], p.peak[i] = vm.Demand(), vm.Demand()
		for _, sample := range vm.History.CPU[max(len(vm.History.CPU)-recentSamples, 0):] {
			if mips := float64(sample) * vm.MIPS(); mips > p.peak[i] {
				p.peak[i] = mips
			}
		}
		if h := p.ledger.Destination(i); h != cluster.NoHost {
			p.hosts[h].vms = append(p.hosts[h].vms, i)
			p.count(i, h, +1)
		}
	}
	for h := range p.hosts {
		p.hosts[h].mips = s.Hosts[h].MIPS()
		slices.SortStableFunc(p.hosts[h].vms, func(a, b int) int { return cmp.Compare(p.demand[b], p.demand[a]) })
	}
}

func (p *consolidator) count(vm, host int, sign float64) {
	p.hosts[host].demand += sign * p.demand[vm]
	p.hosts[host].peak += sign * p.peak[vm]
}

// show fills the view, and returns the effect of each action.
func (p *consolidator) show() []effect {
	s, n := p.snapshot, len(p.hosts)
	p.clear(1+2*n, len(consolidateColumns))
	var demand, mips float64
	p.open = p.open[:0]
	for h := range p.hosts {
		if host := &p.hosts[h]; len(host.vms) > 0 && s.Hosts[h].State != cluster.Unknown {
			p.open, demand, mips = append(p.open, h), demand+host.demand, mips+host.mips
		}
	}
	common := [hostColumn]float64{share(demand, mips), share(len(p.open), n), share(s.Time%day, day)}
	p.mask[0] = true
	p.set(0, 0, common[:]...)
	effects, watts := make([]effect, len(p.mask)), mostWatts(s.Hosts)
	for _, h := range p.open {
		effects[1+h], effects[1+n+h] = p.empty(h), p.relieve(h)
		for _, row := range [...]int{1 + h, 1 + n + h} {
			e, host := &effects[row], &p.hosts[h]
			p.mask[row] = len(e.moves) > 0
			p.set(row, 0, common[:]...)
			p.set(row, hostColumn, flag(row <= n), flag(row > n), host.demand/host.mips, host.peak/host.mips, p.ledger.Allocated(h, cluster.Memory),
				share(s.Hosts[h].Power.Watts(0), watts), against(len(e.moves), 4), e.cpu, e.peak, flag(e.wakes))
		}
	}
	return effects
}

func (p *consolidator) movable(vm int) bool { return !p.moved[vm] && p.ledger.Movable(vm) }

// empty spreads a host's VMs over the open hosts, none of which may be overloaded by that.
func (p *consolidator) empty(from int) (e effect) {
	var before []hostLoad
	p.ledger.Try(func() {
		for _, vm := range p.hosts[from].vms {
			to := cluster.NoHost
			if p.movable(vm) {
				to = p.leastLoaded(vm, from, 1)
			}
			if to == cluster.NoHost {
				return
			}
			before = append(before, p.hosts[to])
			p.add(&e, cluster.Move{VM: vm, From: from, To: to, Reason: "the agent chose to empty its host"})
			p.ledger.Put(vm, cluster.Seat{Host: to})
			p.count(vm, to, +1)
		}
	})
	for i, m := range slices.Backward(e.moves) {
		p.hosts[m.To] = before[i]
	}
	if len(e.moves) < len(p.hosts[from].vms) {
		return effect{}
	}
	return e
}

// relieve moves a host's busiest VM to an open host that is left less loaded than this one was, or else wakes one for it.
func (p *consolidator) relieve(from int) (e effect) {
	host := &p.hosts[from]
	for _, vm := range host.vms {
		if len(host.vms) == 1 || !p.movable(vm) {
			continue
		}
		to := p.leastLoaded(vm, from, min(host.demand/host.mips, 1))
		if to == cluster.NoHost {
			to, e.wakes = p.thriftiest(vm), true
		}
		if to != cluster.NoHost {
			p.add(&e, cluster.Move{VM: vm, From: from, To: to, Reason: "the agent chose to relieve its host"})
			return e
		}
	}
	return effect{}
}

func (p *consolidator) add(e *effect, m cluster.Move) {
	to := &p.hosts[m.To]
	e.moves, e.cpu, e.peak = append(e.moves, m), max(e.cpu, (to.demand+p.demand[m.VM])/to.mips), max(e.peak, (to.peak+p.peak[m.VM])/to.mips)
}

// leastLoaded returns the open host that a VM would leave with the least share of its CPU in use, if that is below a limit.
func (p *consolidator) leastLoaded(vm, from int, limit float64) int {
	best := cluster.NoHost
	for _, h := range p.open {
		if load := (p.hosts[h].demand + p.demand[vm]) / p.hosts[h].mips; load < limit && h != from && p.ledger.Fits(vm, h) {
			best, limit = h, load
		}
	}
	return best
}

// thriftiest returns the empty host that does most work for a watt, of those that can take a VM.
func (p *consolidator) thriftiest(vm int) int {
	best, least := cluster.NoHost, math.Inf(1)
	for h := range p.hosts {
		if host := &p.hosts[h]; len(host.vms) == 0 {
			if watts := p.snapshot.Hosts[h].Power.Watts(1) / host.mips; watts < least && p.ledger.Fits(vm, h) {
				best, least = h, watts
			}
		}
	}
	return best
}
