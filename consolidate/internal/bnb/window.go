package bnb

import (
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Window is a stretch of the past, one horizon long: the cluster at its start,
// and for each slot what was forecast before it and what then came.
type Window struct {
	start    cluster.Snapshot
	outlooks []*Outlook
	// came holds each slot's MIPS for each VM.
	came [][]float64
}

// newWindow copies what it needs of a snapshot. Moves under way count as ended.
func newWindow(s *cluster.Snapshot) *Window {
	w := &Window{start: *s}
	w.start.Hosts, w.start.VMs, w.start.Moving = slices.Clone(s.Hosts), slices.Clone(s.VMs), nil
	for i := range s.Hosts {
		w.start.Hosts[i].Power.Curve = slices.Clone(s.Hosts[i].Power.Curve)
	}
	for i := range s.VMs {
		w.start.VMs[i].History = cluster.History{}
	}
	for _, move := range s.Moving {
		w.start.VMs[move.VM].Host = move.To
	}
	return w
}

// extend ends a slot and begins the next, and reports whether the window is whole.
// A VM that has left wants nothing, and one that has come since is not followed.
func (w *Window) extend(s *cluster.Snapshot, o *Outlook) bool {
	index := make(map[string]int, len(s.VMs))
	for i := range s.VMs {
		index[s.VMs[i].ID] = i
	}
	came := make([]float64, len(w.start.VMs))
	ahead := &Outlook{Slot: o.Slot, Slots: o.Slots, MIPS: make([]float64, len(came)*o.Slots)}
	for vm := range came {
		if now, present := index[w.start.VMs[vm].ID]; present {
			copy(ahead.of(vm), o.of(now))
			if mips := s.VMs[now].Demand(); mips > 0 && !math.IsInf(mips, 1) {
				came[vm] = mips
			}
		}
	}
	w.outlooks, w.came = append(w.outlooks, ahead), append(w.came, came)
	return len(w.came) == o.Slots
}

// Rate replays the window under every setting, and returns the nodes that took.
// The charge is in joules a node.
func (w *Window) Rate(moveWatts, charge float64) (rated Rated, nodes int64) {
	f := newFleet(&w.start, moveWatts)
	rated.Demand = demandCurve(&w.start, len(w.came), func(vm, slot int) float64 { return w.came[slot][vm] })
	untouched, _ := w.replay(f, Setting{})
	for _, setting := range grid {
		joules, effort := w.replay(f, setting)
		rated.Ratings = append(rated.Ratings, math.Round(untouched-joules-charge*float64(effort)))
		nodes += effort
	}
	return rated, nodes
}

// replay searches on the forecasts of the time and pays for the load that came.
// The last placement is held for one more horizon, or a late move could never pay.
func (w *Window) replay(f *fleet, setting Setting) (joules float64, nodes int64) {
	f.reset()
	slot, loads := w.outlooks[0].Slot, make([]float64, len(f.hosts))
	var due time.Duration
	var watts float64
	for i, came := range w.came {
		if now := time.Duration(i) * slot; setting.K > 0 && now >= due {
			moves, effort := f.round(w.outlooks[i], setting.K, setting.N)
			joules += float64(len(moves)) * f.moveJoules
			nodes, due = nodes+effort, now+setting.Lambda
		}
		joules += f.switchHosts()
		watts = f.watts(came, loads)
		joules += watts * slot.Seconds()
	}
	return joules + watts*float64(len(w.came))*slot.Seconds(), nodes
}

// switchHosts leaves on just the hosts that have VMs, and returns what the boots cost.
func (f *fleet) switchHosts() (joules float64) {
	for i := range f.hosts {
		h := &f.hosts[i]
		if h.vms > 0 && !h.awake {
			joules += h.power.Boot.Joules()
		}
		h.awake = h.vms > 0
	}
	return joules
}

// watts prices load above 100 % as if it were served, so that shedding it saves nothing.
func (f *fleet) watts(demand, loads []float64) (sum float64) {
	clear(loads)
	for vm, home := range f.home {
		if home != cluster.NoHost {
			loads[home] += demand[vm]
		}
	}
	for i := range f.hosts {
		if h := &f.hosts[i]; h.vms == 0 {
			sum += h.power.OffWatts
		} else {
			load := loads[i] / h.capacity
			sum += h.power.Watts(load) * max(load, 1)
		}
	}
	return sum
}

// demandCurve gives total demand, in percent of all hosts' CPU, at evenly spaced
// points of a horizon.
func demandCurve(s *cluster.Snapshot, slots int, mips func(vm, slot int) float64) []float64 {
	curve, capacity := make([]float64, curvePoints), 0.0
	for i := range s.Hosts {
		capacity += s.Hosts[i].MIPS()
	}
	for point := 0; point < curvePoints && capacity > 0; point++ {
		for vm := range s.VMs {
			curve[point] += mips(vm, point*slots/curvePoints)
		}
		curve[point] = math.Round(curve[point]/capacity*1e6) / 1e4
	}
	return curve
}
