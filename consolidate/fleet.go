package consolidate

import (
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

const (
	// historyLength is how many samples the baselines look back, as in CloudSim.
	historyLength = 30
	noMove        = -1
)

// series holds MIPS, newest first.
type series [historyLength]float64

// fleet is a baseline's scratch copy of a snapshot.
type fleet struct {
	snapshot *cluster.Snapshot
	ledger   *cluster.Ledger
	hosts    []hostState
	vms      []vmState
	// leastMemory is that of the smallest VM.
	leastMemory int64
}

// tally is what the detectors need to know of a group of VMs.
type tally struct {
	demand float64
	trend  trend
	// span counts the samples back to the oldest that is not zero.
	span int
	// largest is the memory of the largest VM.
	largest int64
}

func (t tally) plus(other *tally) tally {
	return tally{
		demand:  t.demand + other.demand,
		trend:   trend{t.trend.sum + other.trend.sum, t.trend.tilt + other.trend.tilt},
		span:    max(t.span, other.span),
		largest: max(t.largest, other.largest),
	}
}

type vmState struct {
	tally
	share, cores float64
	// move is the index of the VM's move in the plan.
	move int
	past series
}

// noGuest is the guest of a host that is judged as it stands.
var noGuest vmState

type hostState struct {
	tally
	vms                 []int
	capacity, coreSpeed float64
	// granted is demand, less what the host's cores are too slow to serve.
	granted   float64
	startLoad float64
	// stepBytes is the memory that can leave the host between two samples.
	stepBytes float64

	used       bool // it had VMs when the round began
	overloaded bool
	awaitsMove bool // a move to it is under way
	stays      bool // it took VMs from a host that was emptied

	// past is summed only when a detector asks for it.
	past      series
	pastValid bool
}

// read starts a round, and takes the newest window samples of each VM.
func (f *fleet) read(s *cluster.Snapshot, l *cluster.Ledger, window int) {
	f.snapshot, f.ledger = s, l
	f.hosts = slices.Grow(f.hosts[:0], len(s.Hosts))[:len(s.Hosts)]
	f.vms = slices.Grow(f.vms[:0], len(s.VMs))[:len(s.VMs)]
	for i := range f.hosts {
		h, host := &f.hosts[i], &s.Hosts[i]
		h.clear()
		h.capacity, h.coreSpeed = host.MIPS(), host.CoreSpeed()
		h.stepBytes = s.Migration.BytesPerSecond(host) * s.Step.Seconds()
		h.overloaded, h.awaitsMove, h.stays = false, false, false
	}
	f.leastMemory = math.MaxInt64
	for i := range f.vms {
		s.Preload(i)
		f.vms[i].read(&s.VMs[i], window)
		f.leastMemory = min(f.leastMemory, f.vms[i].largest)
		if target := f.ledger.Target(i); target != cluster.NoHost {
			f.add(i, &f.hosts[target])
			f.hosts[target].awaitsMove = true
		} else if host := s.VMs[i].Host; host != cluster.NoHost {
			f.add(i, &f.hosts[host])
		}
	}
	for i := range f.hosts {
		h := &f.hosts[i]
		h.used, h.startLoad = len(h.vms) > 0, h.granted/h.capacity
	}
}

func (v *vmState) read(vm *cluster.VM, window int) {
	history, mips := vm.History.CPU, vm.MIPS()
	v.share = newestShare(history)
	v.cores, v.move = float64(vm.Size[cluster.CPU])/float64(cluster.Core), noMove
	v.tally = tally{demand: onGrid(v.share * mips), largest: vm.Size[cluster.Memory]}
	if window == 0 {
		return
	}
	past := v.past[:window]
	readPast(past, history, mips)
	past[0] = v.demand
	v.span = window
	for v.span > 0 && past[v.span-1] == 0 {
		v.span--
	}
	v.trend = trendOf(&v.past)
}

// readPast fills past, newest first. A gap repeats the sample before it, and the
// time before the first sample is zero.
func readPast(past []float64, history []float32, mips float64) {
	n := min(len(past), len(history))
	clear(past[n:])
	older, recent := history[:len(history)-n], history[len(history)-n:]
	var value float64
	if n > 0 && !measured(recent[0]) {
		share, _ := lastMeasured(older)
		value = onGrid(share * mips)
	}
	for i, share := range recent {
		if measured(share) {
			value = onGrid(float64(share) * mips)
		}
		past[n-1-i] = value
	}
}

// newestShare lets the VM's size stand in where nothing was measured.
func newestShare(history []float32) float64 {
	if share, ok := lastMeasured(history); ok {
		return share
	}
	return 1
}

func lastMeasured(history []float32) (share float64, ok bool) {
	for i := len(history) - 1; i >= 0; i-- {
		if measured(history[i]) {
			return float64(history[i]), true
		}
	}
	return 0, false
}

func measured(share float32) bool { return share >= 0 && share <= math.MaxFloat32 }

// onGrid rounds to 1/1024 of a MIPS. Sums of such values are exact, so no decision
// depends on the order in which VMs were added to a host or taken off it.
func onGrid(mips float64) float64 { return math.RoundToEven(mips*1024) / 1024 }

func (h *hostState) clear() {
	h.tally, h.vms, h.granted, h.pastValid = tally{}, h.vms[:0], 0, false
}

func (f *fleet) add(vm int, h *hostState) {
	v := &f.vms[vm]
	h.vms = append(h.vms, vm)
	h.tally = h.plus(&v.tally)
	if limit := v.cores * h.coreSpeed; v.demand > limit {
		h.granted += onGrid(limit)
	} else {
		h.granted += v.demand
	}
	if h.pastValid {
		h.past.add(&v.past)
	}
}

// remove counts the host afresh, as a maximum cannot be subtracted from.
func (f *fleet) remove(vm int, h *hostState) {
	vms := h.vms
	h.clear()
	for _, other := range vms {
		if other != vm {
			f.add(other, h)
		}
	}
}

func (f *fleet) appendMovable(list []int, h *hostState) []int {
	for _, vm := range h.vms {
		if f.ledger.Movable(vm) {
			list = append(list, vm)
		}
	}
	return list
}

// past returns the history that a host would have had with its present VMs and a guest.
func (f *fleet) past(h *hostState, guest *vmState) series {
	if !h.pastValid {
		h.past, h.pastValid = series{}, true
		for _, vm := range h.vms {
			h.past.add(&f.vms[vm].past)
		}
	}
	sum := h.past
	sum.add(&guest.past)
	return sum
}

func (s *series) add(other *series) {
	for i := range s {
		s[i] += other[i]
	}
}
