package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/kernel"
)

// Terms is what a customer's VM is sold on. The VMs of one type share them.
type Terms struct {
	// Type names the row of [Result.VMTypes] in which the VM counts.
	Type string
	// Wait is how long it queues if it finds no host on arrival, and Boot how long each start takes.
	Wait, Boot time.Duration
	// Price is that of an hour with a host. Each stay is rounded up to BillEvery, if that is set.
	Price     float64
	BillEvery time.Duration
	// Spot says that it gives up its host to a VM that is not spot, and starts again when there is room.
	Spot bool
}

func (t *Terms) validate() error {
	if t != nil && (!onClock(t.Wait) || !onClock(t.Boot) || !onClock(t.BillEvery) || !nonNegative(t.Price)) {
		return errors.New("its times to wait, to boot and between bills must be from 0 to 100 years, and its price cannot be negative")
	}
	return nil
}

// TypeFigures is what became of the VMs that have the terms of one type.
type TypeFigures struct {
	Name string `json:"name"`
	// Waited counts those that queued, and MeanWait is their seconds in the queue, however that ended.
	Waited   int     `json:"waited"`
	MeanWait float64 `json:"mean_wait"`
	// Reclaimed counts the times that one was taken back.
	Reclaimed   int     `json:"reclaimed"`
	BilledHours float64 `json:"billed_hours"`
	Bill        float64 `json:"bill"`
}

// A lease is the state of a VM that has terms.
type lease struct {
	*Terms
	// queued says that it waits for its first host, and why is what last kept it from one.
	queued bool
	why    string
	// waited is its time in the queue, once it has left that. RetryAt is when a placement policy wants to see it again.
	waited, retryAt time.Duration
	booting         bool
	booted          kernel.Timer
	// displaced says that it is down because it was taken back.
	displaced bool
	reclaims  int
	// billed sums its earlier stays.
	billed time.Duration
}

// market is the state of a run in which some VM has terms.
type market struct {
	vms []*vm
	waitingLine
	booting, reclaims int
	hasSpot           bool
}

func (s *Simulation) openMarket() {
	for i := range s.config.VMs {
		terms, v := s.config.VMs[i].Terms, &s.vms[i]
		if terms == nil {
			continue
		}
		if s.market == nil {
			s.market = &market{waitingLine: waitingLine{byKind: map[laneKind]*vmLane{}, retry: kernel.Timer{Priority: atVMArrival, Fire: s.retryWaiting}}}
		}
		v.lease = &lease{Terms: terms, booted: kernel.Timer{Priority: atFinish, Fire: func() {
			s.endBoot(v)
			s.endChanged(end{vm: v})
			s.startWork(v)
		}}}
		s.market.vms, s.market.hasSpot = append(s.market.vms, v), s.market.hasSpot || terms.Spot
	}
}

// booting looks at the run first, so that one without terms reads no more of a VM.
func (s *Simulation) booting(v *vm) bool { return s.market != nil && v.lease != nil && v.lease.booting }

// ready reports whether a VM can start tasks.
func (s *Simulation) ready(v *vm) bool { return v.host != nil && !s.booting(v) }

func (s *Simulation) beginBoot(v *vm) {
	v.lease.booting = true
	s.market.booting++
	s.kernel.Set(&v.lease.booted, s.after(float64(v.lease.Boot)))
}

func (s *Simulation) endBoot(v *vm) {
	s.touch(v)
	v.lease.booting = false
	s.market.booting--
	s.kernel.Cancel(&v.lease.booted)
}

// endStay bills a VM that is losing its host.
func (s *Simulation) endStay(v *vm) {
	if v.lease.billed = v.billedUntil(s.kernel.Now()); v.lease.booting {
		s.endBoot(v)
	}
}

func (v *vm) billedUntil(now time.Duration) time.Duration {
	if v.placedAt == Never {
		return v.lease.billed
	}
	unit := max(v.lease.BillEvery, 1)
	return v.lease.billed + (now - v.placedAt + unit - 1).Truncate(unit)
}

func (s *Simulation) sumTerms(result *Result, now time.Duration) {
	if s.market == nil {
		return
	}
	for _, v := range s.market.vms {
		l := v.lease
		i := slices.IndexFunc(result.VMTypes, func(t TypeFigures) bool { return t.Name == l.Type })
		if i < 0 {
			i, result.VMTypes = len(result.VMTypes), append(result.VMTypes, TypeFigures{Name: l.Type})
		}
		t, hours, waited := &result.VMTypes[i], v.billedUntil(now).Hours(), l.waited
		t.Reclaimed, t.BilledHours, t.Bill = t.Reclaimed+l.reclaims, t.BilledHours+hours, t.Bill+hours*l.Price
		if l.queued {
			waited = now - v.arrived
		}
		if waited > 0 {
			t.Waited, t.MeanWait = t.Waited+1, t.MeanWait+waited.Seconds()
		}
	}
	for i := range result.VMTypes {
		t := &result.VMTypes[i]
		result.VMsWaited, result.MeanVMWait, result.Revenue = result.VMsWaited+t.Waited, result.MeanVMWait+t.MeanWait, result.Revenue+t.Bill
		t.MeanWait = share(t.MeanWait, float64(t.Waited))
	}
	result.MeanVMWait, result.VMsReclaimed = share(result.MeanVMWait, float64(result.VMsWaited)), s.market.reclaims
}
