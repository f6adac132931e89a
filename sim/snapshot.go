package sim

import (
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/large"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/plan"
)

// unseen is the index of a VM that the snapshot does not show as it is.
const unseen = -1

// sighting is what a look at one VM leaves to do.
type sighting struct {
	// more is the CPU that host must count on, beyond what it did.
	more int64
	host int32
	// tell says that the ledger needs its measured use.
	tell, moving bool
	// moved says that it was unseen.
	moved bool
}

// takeSnapshot brings the round's snapshot up to date, with one more sample of each VM if asked.
func (s *Simulation) takeSnapshot(measure bool) {
	r := &s.rounds
	snapshot := &r.snapshot
	snapshot.Time = s.kernel.Now()
	for i := range s.hosts {
		h, seen := &s.hosts[i], &snapshot.Hosts[i]
		seen.State, seen.Fenced, seen.Maintenance = h.seenState(), h.spec.Fenced || h.state == cluster.Unknown, h.spec.Maintenance || h.drains > 0
	}
	known := len(r.vms)
	if r.thinned || s.plainly {
		r.thinned, r.vms = false, slices.DeleteFunc(r.vms, func(v *vm) bool {
			v.listed = v.life == present
			return !v.listed
		})
	}
	changed, n := len(r.vms) != known || known != len(snapshot.VMs), len(r.vms)
	snapshot.VMs = large.Resized(snapshot.VMs, n)
	snapshot.Moving, r.sightings = snapshot.Moving[:0], slices.Grow(r.sightings[:0], n)[:n]
	parallel.Stretches(n, func(from, to int) {
		// The last VMs come first, as the end of their samples has left them in the cache.
		from, to = n-to, n-from
		stretch := cluster.Snapshot{VMs: snapshot.VMs[:to]} // Other cores are writing to the rest.
		for i := from; i < to; i++ {
			stretch.Preload(i)
			s.sight(i, measure)
		}
	})
	r.moved = r.moved[:0]
	for i, seen := range r.sightings {
		if seen.moved {
			r.moved = append(r.moved, i)
		}
		if seen.more != 0 {
			s.expectMore(int(seen.host), seen.more)
		}
		if seen.tell {
			s.ledger.Measure(r.vms[i].index, snapshot.VMs[i].History)
			s.jobs.roomChanged(int(seen.host))
		}
		if seen.moving {
			m := r.vms[i].move
			snapshot.Moving = append(snapshot.Moving, cluster.Move{VM: i, From: m.from.index, To: m.to.index, GPUs: s.ledger.TargetSeat(m.vm.index).GPUs, Reason: m.reason})
		}
	}
	r.onlyMoved = !changed && !s.tracksMemory && s.counts.Resizes == 0 && !s.plainly
	if changed {
		snapshot.Rules = s.presentRules()
	}
	if measure && s.config.Controller.Goal == plan.Balance {
		r.imbalance += plan.Imbalance(snapshot)
	}
}

// sight brings the snapshot's VM i up to date. It changes nothing of any other VM or of a host.
func (s *Simulation) sight(i int, measure bool) {
	v, seen, left := s.rounds.vms[i], &s.rounds.snapshot.VMs[i], &s.rounds.sightings[i]
	if left.moved = int(v.seenAs) != i; left.moved || s.plainly {
		seat := s.ledger.Seat(v.index)
		*seen = v.spec.model()
		seen.Size[cluster.CPU] = v.cores
		seen.Host, seen.GPUs, seen.MovedAt, v.seenAs = seat.Host, seat.GPUs, v.movedAt, int32(i)
	}
	w, host, more := v.monitor, seen.Host, int64(0)
	if v.move != nil {
		host = v.move.to.index
	}
	if measure {
		more = s.measure(v)
	}
	left.more, left.host, left.moving = more, int32(host), v.move != nil
	left.tell = measure && (w.hasMemory || s.config.Overcommit.CPUUsed != cluster.Unlimited())
	if seen.History.CPU = slices.Clip(w.history.CPU); w.hasMemory {
		seen.History.Memory = slices.Clip(w.history.Memory)
	}
}
