package plan

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/forecast"
)

// load is an amount of CPU and of memory: MIPS and bytes, or shares of a host.
type load struct{ cpu, memory float64 }

func (l load) plus(other load) load  { return load{l.cpu + other.cpu, l.memory + other.memory} }
func (l load) minus(other load) load { return load{l.cpu - other.cpu, l.memory - other.memory} }
func (l load) times(other load) load { return load{l.cpu * other.cpu, l.memory * other.memory} }
func (l load) least(other load) load { return load{min(l.cpu, other.cpu), min(l.memory, other.memory)} }
func (l load) square() float64       { return l.cpu*l.cpu + l.memory*l.memory }

// demand is what a VM, or all on a host, are taken to use.
type demand struct {
	// expected has sizes stand in for what was not measured; measured leaves that out.
	expected, measured load
}

func (d demand) plus(other demand) demand {
	return demand{d.expected.plus(other.expected), d.measured.plus(other.measured)}
}

func (d demand) minus(other demand) demand {
	return demand{d.expected.minus(other.expected), d.measured.minus(other.measured)}
}

func demandOf(vm *cluster.VM, step time.Duration) (d demand) {
	d.expected = load{vm.MIPS(), float64(vm.Size[cluster.Memory])}
	if share, ok := recentMean(vm.History.CPU, step); ok {
		d.expected.cpu *= share
		d.measured.cpu = d.expected.cpu
	}
	if share, ok := recentMean(vm.History.Memory, step); ok {
		d.expected.memory *= share
		d.measured.memory = d.expected.memory
	}
	return d
}

// recentMean smooths a history, so that no plan chases one sample.
func recentMean(history []float32, step time.Duration) (share float64, ok bool) {
	// What is older than a week and than 200 samples weighs under 1e-40.
	end := len(history)
	for end > 0 && math.IsNaN(float64(history[end-1])) {
		end--
	}
	model, reach := forecast.NewSmoothed(step), max(int(7*24*time.Hour/max(step, time.Second)), 200)
	for _, sample := range history[max(end-reach, 0):end] {
		model.Observe(float64(sample))
	}
	estimate := model.Forecast(1)
	return min(max(estimate.Mean, 0), 1), estimate.Samples > 0
}

// moments holds the sums from which the imbalance of some hosts follows.
type moments struct {
	sum            load
	squares, hosts float64
}

// changed returns the moments after one host's shares go from before to after.
func (s moments) changed(before, after load) moments {
	return moments{s.sum.plus(after).minus(before), s.squares + after.square() - before.square(), s.hosts}
}

// with returns the moments with one more host.
func (s moments) with(shares load) moments {
	s.hosts++
	return s.changed(load{}, shares)
}

func (s moments) variance() float64 { return max(s.scatter(), 0) / max(s.hosts, 1) }

// scatter is the imbalance times the number of hosts, which makes the gain of a
// move independent of the size of the cluster.
func (s moments) scatter() float64 { return s.squares - s.sum.square()/max(s.hosts, 1) }

func (p *planner) shares(host int) load { return p.demands[host].expected.times(p.inverse[host]) }

// open reports whether a host counts in the balance and can take VMs as it is.
func (p *planner) open(host int) bool { return p.awake[host] && p.basis.Hosts[host].Usable() }

func (p *planner) moments() (s moments) {
	for h := range p.awake {
		if p.open(h) {
			s = s.with(p.shares(h))
		}
	}
	return s
}

// Imbalance returns the imbalance of a [Result] for a valid snapshot, by its latest samples.
func Imbalance(s *cluster.Snapshot) float64 {
	loads := make([]load, len(s.Hosts))
	for i := range s.VMs {
		if vm := &s.VMs[i]; vm.Host != cluster.NoHost {
			loads[vm.Host] = loads[vm.Host].plus(load{vm.Demand(), vm.MemoryDemand()})
		}
	}
	var m moments
	for i := range s.Hosts {
		if h := &s.Hosts[i]; h.State.Awake() && h.Usable() {
			m = m.with(loads[i].times(inverseOf(h)))
		}
	}
	return m.variance()
}

// inverseOf returns what turns a load into shares of a host.
func inverseOf(h *cluster.Host) load {
	return load{1 / h.MIPS(), 1 / max(float64(h.Capacity()[cluster.Memory]), 1)}
}

func (p *planner) uses() []HostUse {
	uses := make([]HostUse, len(p.awake))
	for h := range uses {
		// Rounding clears what adding and taking away has left on an empty host.
		shares := p.shares(h)
		uses[h] = HostUse{CPU: math.Abs(math.Round(shares.cpu*1e9)) / 1e9, Memory: math.Abs(math.Round(shares.memory*1e9)) / 1e9, Awake: p.awake[h]}
	}
	for vm := range p.basis.VMs {
		if h := p.where(vm); h != cluster.NoHost {
			uses[h].VMs++
		}
	}
	return uses
}
