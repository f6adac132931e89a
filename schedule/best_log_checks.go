package schedule

import (
	"math"
	"time"
)

// Whatever a model says, the bar for delaying an overdue job rises by at least leastRise a day, and no
// job waits more than mostPatience to be overdue. So none starves.
const (
	leastRise    = 2
	mostPatience = 21 * day
)

// guardOldest gives the oldest job a reservation if it is overdue.
func (p *logRule) guardOldest(s *State, d *decision) {
	t, j := p.terms, &s.Waiting[0]
	patience := time.Duration(min(max(d.patience+t[tPatienceRush]*d.rush*p.of[j.Index].share, 0), days(mostPatience))*24) * time.Hour
	late := s.Now - j.Submit - patience
	if late < 0 {
		return
	}
	if p.overdue != j.Index {
		p.overdue, p.since = j.Index, s.Now
	}
	d.oldest, d.forOldest = p.of[j.Index], s.Reserve(0)
	d.passBar = max(t[tPassHeld], leastRise)*days(s.Now-p.since) + max(t[tPassLate], 0)*days(late)*days(late)/(d.patience*d.patience) -
		t[tPass] - (t[tPassRush]+t[tPassRushShare]*d.oldest.share)*p.demand.rush(d.forOldest.At) - t[tPassOldestShare]*d.oldest.logShare
}

// hostBesideOldest returns where a job can start if it is not worth delaying an overdue one, or NoHost.
func (p *logRule) hostBesideOldest(s *State, d *decision, c contender) int {
	if d.oldest == nil || c.host != d.forOldest.Host {
		return c.host
	}
	t, j := p.terms, c.job
	worth := c.weight + t[tPassLength]*c.length + t[tPassRequest]*(c.logRequest-typicalLength) + t[tPassShare]*c.logShare
	if j.Expected = c.passing; !s.delays(&j, &d.forOldest) {
		worth += t[tPassLikely]
	}
	if worth > d.passBar {
		return c.host
	}
	return s.hostFor(&c.job, &d.forOldest)
}

// yields reports whether a job should wait so as not to delay a blocked one.
func (p *logRule) yields(s *State, d *decision, c contender) bool {
	if d.blockedPriority <= c.priority {
		return false
	}
	if !d.reservedBlocked {
		d.forBlocked, d.reservedBlocked = s.reserve(&d.blocked.job, s.Running), true
	}
	t, j, r := p.terms, c.job, &d.forBlocked
	if j.Expected = c.yielding; c.host != r.Host || !s.delays(&j, r) {
		return false
	}
	return t[tYield]+t[tYieldPriority]*(d.blockedPriority-c.priority)+t[tYieldDelay]*logSeconds(s.Now+j.Expected-r.At)+
		t[tYieldWait]*logSeconds(r.At-s.Now)+t[tYieldShare]*d.blocked.logShare+t[tYieldOwnShare]*c.logShare+t[tYieldRush]*p.demand.rush(r.At) > 0
}

// leastHarm is the mean slowdown from waiting below which no room is kept. There is little to gain
// then, and the jobs that are held back crowd the cluster enough to keep themselves held.
const leastHarm = 6

// worthOfRoom sums the terms for keeping room that are the same for every job.
func (p *logRule) worthOfRoom(s *State, rush float32) float32 {
	// The first arrivals are joined by some that met no trouble, and the small terms keep the logarithms finite.
	t, d, arrivals := p.terms, &p.demand, p.demand.arrivals+demandArrivals/8
	if d.harm < leastHarm*arrivals || len(s.Running) == 0 {
		return float32(math.Inf(-1))
	}
	return t[tRoom] + t[tRoomCrowding]*(log2((d.crowded+0.5)/arrivals)-typicalCrowding) + t[tRoomLately]*(log2(d.lately+1.0/1024)-typicalCrowding) +
		t[tRoomHarm]*(log2(d.harm/arrivals)-typicalHarm) + t[tRoomBurst]*(log2(d.burstAt(s.Now)+0.01)-typicalBurst) + t[tRoomRush]*rush +
		t[tRoomBacklog]*log2(1+8*p.backlog) + t[tRoomNextEnd]*logSeconds(s.Running[0].End-s.Now)
}

// leavesRoom reports whether a job should wait so that newcomers need not.
func (p *logRule) leavesRoom(s *State, d *decision, k *kind) bool {
	t, used := p.terms, s.Capacity.Sub(s.Free)
	after := used.Add(k.job.Size)
	free, left := 1-dominantShare(&used, &s.Capacity), max(1-dominantShare(&after, &s.Capacity), 0)
	// The small terms keep the logarithms finite.
	demand := log2(p.demand.shutOut(free, left)+1e-10) - typicalDemand
	return d.room+t[tRoomDemand]*demand+t[tRoomWeight]*k.weight+t[tRoomLength]*k.length+t[tRoomShare]*k.logShare+
		t[tRoomLeft]*(log2(left+1.0/256)-typicalShare)+t[tRoomWaited]*logSeconds(s.Now-k.job.Submit)+t[tRoomAge]*d.age(s, k) > 0
}
