package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
)

// vmFeed hands out the VMs in order of arrival.
type vmFeed struct {
	order   []*vm
	next    int
	arrives kernel.Timer
	// turn is the host that is next offered a VM for which no host has room to spare.
	turn int
	// neverWoken is the index from which no host has ever been woken.
	neverWoken   int
	awaitingBoot map[*host][]*vm
	firstRefusal string
	hosts        map[string]*host
}

func (v *VM) arrival() time.Duration {
	if v.Usage != nil {
		return v.Usage.Times[0]
	}
	return v.Arrive
}

func (s *Simulation) feedVMs() error {
	feed := &s.arrivals
	feed.hosts = make(map[string]*host, len(s.hosts))
	for i := range s.hosts {
		h := &s.hosts[i]
		if feed.hosts[h.spec.ID] = h; s.config.StartAwake && h.spec.State.Awake() {
			s.wake(h)
		}
	}
	feed.awaitingBoot = make(map[*host][]*vm)
	for i := range s.vms {
		if spec := s.vms[i].spec; spec.Host != "" && feed.hosts[spec.Host] == nil {
			return fmt.Errorf("VM %q: there is no host %q", spec.ID, spec.Host)
		}
		if s.vms[i].job == nil {
			feed.order = append(feed.order, &s.vms[i])
		}
	}
	if len(feed.order) == 0 {
		return nil
	}
	slices.SortStableFunc(feed.order, func(a, b *vm) int { return cmp.Compare(a.spec.arrival(), b.spec.arrival()) })
	feed.arrives = kernel.Timer{Priority: atVMArrival, Fire: s.arriveVMs}
	s.kernel.Set(&feed.arrives, feed.order[0].spec.arrival())
	return nil
}

// shape is what makes two VMs alike to placement.
type shape struct {
	size  cluster.Resources
	speed float64
	needs *cluster.Needs
}

func (v *vm) shape() shape { return shape{v.spec.Size, v.speed, v.spec.Needs} }

// spares reports whether a host's cores are fast enough, and could serve a whole VM beside what it expects already.
func (h *host) spares(v *vm) bool {
	return h.speed >= v.speed && h.expected+cluster.Instructions(v.cores, v.speed) <= h.capacity[cluster.CPU]
}

// arriveVMs places all VMs that arrive now.
func (s *Simulation) arriveVMs() {
	feed, now := &s.arrivals, s.kernel.Now()
	if s.vmsWait() {
		s.retryWaiting()
	}
	first := feed.next
	for ; feed.next < len(feed.order) && feed.order[feed.next].spec.arrival() == now; feed.next++ {
		v := feed.order[feed.next]
		s.arrive(v)
		if v.spec.OnDemand {
			v.life = parked
		} else if h := feed.hosts[v.spec.Host]; h != nil && v.batch == nil && h.state != cluster.Unknown && (now == 0 && !v.spec.Reserved || s.ledger.FitsWith(v.index, h.index, cluster.Reluctantly)) {
			s.place(v, h)
		}
	}
	if feed.next < len(feed.order) {
		s.kernel.Set(&feed.arrives, feed.order[feed.next].spec.arrival())
	}
	s.findHosts(slices.DeleteFunc(slices.Clone(feed.order[first:feed.next]), func(v *vm) bool { return v.spec.OnDemand || s.queueBehind(v) }))
	if now == 0 && len(s.config.Spares) > 0 {
		s.startSpares()
	}
}

// findHosts places VMs, those under a rule first, as they have fewer hosts to choose from.
func (s *Simulation) findHosts(vms []*vm) {
	var ruled, free []*vm
	search := ruledSearch{roomy: map[shape]int{}}
	for _, v := range vms {
		switch {
		case v.life == present:
		case v.batch != nil:
			s.lineUp(v)
		case !s.ruled(v):
			free = append(free, v)
		case v.life != refused && s.placeNear(v):
			search.last = nil
		case s.config.Placement != nil && s.groupOf[v.index] == nil:
			ruled = append(ruled, v)
		case v.life != refused:
			s.placeInTurn(v, &search)
		}
	}
	if s.config.Placement == nil {
		s.firstFit(free)
	} else {
		s.placeByPolicy(ruled)
		s.placeByPolicy(free)
	}
}

// firstFit places the VMs for which a host has room to spare, then the rest where
// overcommit allows.
func (s *Simulation) firstFit(vms []*vm) {
	var leftOver []*vm
	// Hosts only fill up during this event, so a shape need not see one twice.
	searched := make(map[shape]int)
	for _, v := range vms {
		kind := v.shape()
		var h *host
		if h, searched[kind] = s.firstWithRoom(v, searched[kind]); h != nil {
			s.place(v, h)
		} else {
			leftOver = append(leftOver, v)
		}
	}
	refusals := make(map[shape]string)
	for _, v := range leftOver {
		kind := v.shape()
		if refusals[kind] == "" {
			if h := s.nextThatFits(v); h != nil {
				s.place(v, h)
				continue
			}
			refusals[kind] = "no host can take it: " + s.ledger.Obstacle(v.index, s.roomiest(), 0)
		}
		if s.refuse(v, refusals[kind]); v.life == present && s.market != nil {
			clear(refusals) // A spot VM may have left more room than was needed.
		}
	}
}

func (s *Simulation) arrive(v *vm) {
	s.touch(v)
	v.arrived = s.kernel.Now()
	v.monitor.lastRound = v.arrived
	if v.spec.Usage != nil && v.batch == nil {
		s.playSeries(v)
	} else if v.spec.Usage == nil && v.spec.Leave > 0 {
		s.book(v, v.spec.Leave)
	}
}

// firstWithRoom returns the first host with fast enough cores that could serve
// the whole VM beside what it expects already. It goes through the hosts twice,
// the first time for those that are awake; position counts through both.
func (s *Simulation) firstWithRoom(v *vm, position int) (*host, int) {
	n := len(s.hosts)
	if s.kernel.Now() == 0 {
		position = max(position, n)
	}
	for ; position < 2*n; position++ {
		h := &s.hosts[position%n]
		if position < n && (!h.awake() || h.sleepWhenEmpty) {
			continue
		}
		if h.spares(v) && s.ledger.Fits(v.index, h.index) {
			return h, position
		}
	}
	return nil, position
}

// nextThatFits takes the hosts in turn, so that no one of them gets all the
// overcommit. It prefers those whose cores are fast enough.
func (s *Simulation) nextThatFits(v *vm) *host {
	var slow *host
	for range s.hosts {
		h := &s.hosts[s.arrivals.turn]
		s.arrivals.turn = (h.index + 1) % len(s.hosts)
		if !s.ledger.Fits(v.index, h.index) {
			continue
		}
		if h.speed >= v.speed {
			return h
		}
		slow = cmp.Or(slow, h)
	}
	if slow != nil {
		s.arrivals.turn = (slow.index + 1) % len(s.hosts)
	}
	return slow
}

// roomiest returns the host that best explains a refusal: the least allocated.
func (s *Simulation) roomiest() int {
	fullness := func(h int) float64 {
		if !s.hosts[h].inService() {
			return math.Inf(1)
		}
		return max(s.ledger.Allocated(h, cluster.CPU), s.ledger.Allocated(h, cluster.Memory))
	}
	best := 0
	for h := range s.hosts {
		if fullness(h) < fullness(best) {
			best = h
		}
	}
	return best
}

func (s *Simulation) place(v *vm, h *host) {
	reason := "first placement"
	switch s.dequeue(v); {
	case v.lease != nil && v.lease.displaced:
		v.lease.displaced, reason = false, "it was taken back"
	case v.life == down:
		s.counts.VMRestarts, reason = s.counts.VMRestarts+1, "its host failed"
	case v.life == parked:
		reason = "scaling out"
	default:
		s.counts.VMsPlaced++
	}
	v.life, v.placedAt = present, s.kernel.Now()
	s.assign(v, h.index)
	s.expect(v, cluster.Instructions(v.cores, v.speed))
	s.admit(v)
	if s.records != nil && v.job == nil {
		now := s.kernel.Now()
		s.records.Moves = append(s.records.Moves, MoveRecord{VM: v.spec.ID, To: h.spec.ID, Start: now, Finish: now, Reason: reason})
	}
	if s.wake(h); h.state == cluster.On {
		s.power(v, h)
	} else {
		s.arrivals.awaitingBoot[h] = append(s.arrivals.awaitingBoot[h], v)
	}
}

func (s *Simulation) refuse(v *vm, reason string) {
	switch {
	case !s.declined(v) && (s.jobs.running() && s.displaceJobs(v) || s.reclaimFor(v)):
	case v.life == down || v.life == parked || v.batch != nil: // Only a VM's first try for a host is final.
	case s.mayWait(v):
		s.enqueue(v, reason)
	default:
		s.reject(v, reason)
	}
}

func (s *Simulation) reject(v *vm, reason string) {
	s.dequeue(v)
	v.life, v.refusal = refused, reason
	if s.counts.VMsRejected++; s.counts.VMsRejected == 1 {
		s.arrivals.firstRefusal = v.spec.ID + ": " + reason
	}
	s.abandonTasks(v, Rejected, noHostReason)
	s.endChanged(end{vm: v})
}
