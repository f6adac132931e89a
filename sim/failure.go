package sim

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
)

// Failures says when hosts fail. A host also fails at random at its FailureRate,
// whether it is on or off, so every policy meets the same failures.
type Failures struct {
	// Trace lists failures that are known beforehand, in any order.
	Trace []Failure
	// Repair is the mean of the exponential time that a random failure lasts; zero means an hour.
	Repair time.Duration
	// Restart is how long after a failure its VMs look for another host.
	Restart time.Duration
}

// Failure takes a host, by its index, out of use for a time.
type Failure struct {
	Host      int
	At, Lasts time.Duration
}

func (f *Failures) validate(hosts []cluster.Host) error {
	if !onClock(f.Repair) || !onClock(f.Restart) {
		return errors.New("the times to repair and to restart must be from 0 to 100 years")
	}
	if slices.ContainsFunc(f.Trace, func(f Failure) bool {
		return f.Host < 0 || f.Host >= len(hosts) || !onClock(f.At) || !onClock(f.Lasts) || f.Lasts == 0
	}) {
		return errors.New("a failure needs a host that exists, a time from 0 on, and a length above 0")
	}
	if slices.ContainsFunc(hosts, func(h cluster.Host) bool { return !(h.FailureRate >= 0 && h.FailureRate <= 1) }) {
		return errors.New("a host's failure rate must be from 0 to once a second")
	}
	return nil
}

func (f *Failures) any(hosts []cluster.Host) bool {
	return len(f.Trace) > 0 || slices.ContainsFunc(hosts, func(h cluster.Host) bool { return h.FailureRate > 0 })
}

// outages is the state of the failures under way.
type outages struct {
	hostsDown int
	// homeless holds the VMs that lost their host and have found no other.
	homeless []*vm
	retry    kernel.Timer
	lostWork float64
}

func (s *Simulation) scheduleFailures() {
	s.outages.retry = kernel.Timer{Priority: atVMArrival, Fire: s.restartVMs}
	for _, f := range s.config.Failures.Trace {
		s.kernel.Set(&kernel.Timer{Priority: atSample, Fire: func() { s.failHost(&s.hosts[f.Host], f.At+f.Lasts) }}, f.At)
	}
	repair := float64(cmp.Or(s.config.Failures.Repair, time.Hour))
	for i := range s.hosts {
		h := &s.hosts[i]
		if h.spec.FailureRate == 0 {
			continue
		}
		random, timer := rand.New(rand.NewPCG(s.config.Seed, 0xfa11<<32|uint64(i))), &kernel.Timer{Priority: atSample}
		nextAfter := func(wait float64) {
			if at := s.after(wait + random.ExpFloat64()/h.spec.FailureRate*1e9); at < horizon {
				s.kernel.Set(timer, at)
			}
		}
		timer.Fire = func() {
			lasts := 1 + random.ExpFloat64()*repair
			s.failHost(h, s.after(lasts))
			nextAfter(lasts)
		}
		nextAfter(0)
	}
}

// failHost stops a host dead until a time. It comes back off, unless nothing was to turn it off.
func (s *Simulation) failHost(h *host, until time.Duration) {
	if h.failedUntil = max(h.failedUntil, until); h.state != cluster.Unknown {
		s.counts.HostFailures++
		s.outages.hostsDown++
	}
	h.account(s.kernel.Now())
	h.state, h.sleepWhenEmpty, h.wakeWhenOff = cluster.Unknown, false, false
	s.kernel.Set(&h.switched, h.failedUntil)
	s.updateService(h)
	// What is left of the plan counted on this host.
	s.dropWaiting()
	for len(h.moves) > 0 {
		m := h.moves[0]
		lost := m.to == h && !s.migration.HoldSource && !s.takesBack(m)
		if s.callOff(m); lost {
			s.crash(m.vm)
		}
	}
	s.endChanged(end{host: h})
	for _, v := range slices.Concat(h.vms, s.arrivals.awaitingBoot[h]) {
		if v.life == present && s.ledger.Host(v.index) == h.index {
			s.crash(v)
		}
	}
	delete(s.arrivals.awaitingBoot, h)
}

// takesBack reports whether the room that a move gave up on its source is still there.
func (s *Simulation) takesBack(m *move) bool {
	return s.ledger.FitsWith(m.vm.index, m.from.index, cluster.InGroup|cluster.Reluctantly)
}

func (s *Simulation) repairHost(h *host) {
	h.state = cluster.Off
	s.outages.hostsDown--
	s.updateService(h)
	if h.spec.KeepOn || s.config.StartAwake && s.config.off() && h.spec.State.Awake() {
		s.wake(h)
	}
	s.roomFreed(h)
}

// crash takes a VM off its host. Its tasks, or its job, will start again from their last checkpoint.
func (s *Simulation) crash(v *vm) {
	if v.job != nil {
		s.requeueJob(v)
		return
	}
	s.touch(v)
	var ranks []int32
	for len(v.running) > 0 {
		s.fallBack(v, &v.running[0])
		ranks = append(ranks, s.release(v))
	}
	for _, lane := range v.queue.lanes {
		ranks = append(ranks, lane.ranks[lane.head:]...)
	}
	slices.Sort(ranks)
	s.unplace(v)
	v.life, v.downSince, v.queue = down, s.kernel.Now(), taskQueue{}
	if v.batch != nil {
		s.crashBatch(v)
	}
	for _, rank := range ranks {
		s.dispatch(rank, v)
	}
	if s.outages.homeless = append(s.outages.homeless, v); len(s.outages.homeless) == 1 || s.config.Failures.Restart == 0 {
		s.kernel.Set(&s.outages.retry, s.kernel.Now()+s.config.Failures.Restart)
	}
}

// left returns the nanoseconds of a whole vCPU that each of the task's cores still needs.
func (t *runningTask) left(v *vm) float64 {
	switch a := t.activity; {
	case a == nil:
		return t.finish - v.clock
	case a.load == 0:
		return a.work
	default:
		return (t.finish - v.clock) * float64(a.load) / float64(int64(t.cores)*cluster.Core)
	}
}

// restartVMs looks for hosts for the VMs that have waited long enough. Those that
// find none try again when room comes free.
func (s *Simulation) restartVMs() {
	o, now := &s.outages, s.kernel.Now()
	if s.vmsWait() && s.market.hasSpot {
		s.retryWaiting() // Or spot VMs would start, only to be taken back.
	}
	var due []*vm
	for _, v := range o.homeless {
		if v.life == down && v.downSince+s.config.Failures.Restart <= now {
			due = append(due, v)
		}
	}
	s.findHosts(due)
	o.homeless = slices.DeleteFunc(o.homeless, func(v *vm) bool { return v.life != down })
	if i := slices.IndexFunc(o.homeless, func(v *vm) bool { return v.downSince+s.config.Failures.Restart > now }); i >= 0 {
		s.kernel.Set(&o.retry, o.homeless[i].downSince+s.config.Failures.Restart)
	} else if len(o.homeless) > 0 {
		s.kernel.Set(&o.retry, now+min(s.config.Interval, max(s.config.Failures.Restart, time.Minute)))
	}
}
