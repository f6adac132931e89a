package schedule

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

const day = 24 * time.Hour

// Terms multiply logarithms less these typical values, so that training can move each term by itself.
const (
	typicalLength = 10  // 17 minutes
	typicalWeight = -9  // 1 over 9 minutes
	typicalShare  = -4  // a sixteenth
	typicalDemand = -18 // in 1/s²
)

// logRule is "best" where run times are uncertain. It predicts them from each user's
// past, and starts the job of highest priority unless that would delay an overdue job,
// or a blocked one that matters more, or take room that newcomers need more.
type logRule struct {
	terms *terms
	follower
	kinds
	records
	demand     demand
	candidates []contender
	// backlog is the predicted work that waits, in days of the whole cluster.
	backlog float32
	// overdue is the Index of the job that has been both oldest and overdue since a time.
	overdue int
	since   time.Duration
}

func (*logRule) searches() {}

func (p *logRule) catchUp(s *State) {
	events, anew := p.news(s)
	if anew {
		p.reset(len(s.jobs))
		p.records, p.demand, p.overdue = newRecords(p.terms), demand{}, -1
	}
	for _, e := range events {
		switch k := p.of[e.job]; e.what {
		case jobQueued:
			k = p.join(s, e.job)
			p.assess(s, k)
			p.demand.note(e.at, e.crowded, k.share, exp2(k.weight+typicalWeight))
		case jobStarted:
			p.demand.harm += exp2(k.weight+typicalWeight) * float32(e.at-s.jobs[e.job].Submit) / 1e9
			k.leave(s, e.job)
			k.noteRunning(+1)
			p.starts[e.job] = e.at
		case jobDropped:
			k.leave(s, e.job)
		case jobFinished:
			k.noteRunning(-1)
			p.noteFinish(k, e.at-p.starts[e.job])
		case jobStopped:
			k.noteRunning(-1)
		}
	}
	p.bringIntoView(func(k *kind) { p.assess(s, k) })
}

// assess works out all of a kind that does not change with time.
func (p *logRule) assess(s *State, k *kind) {
	t := p.terms
	weight, length := p.predict(k)
	k.share = dominantShare(&k.job.Size, &s.Capacity)
	k.logShare = log2(k.share+1.0/(1<<sizeBands)) - typicalShare
	k.weight, k.length, k.predictedAt = log2(weight)-typicalWeight, length-typicalLength, k.user.changes
	k.rank = k.weight + t[tRankLength]*k.length + t[tRankRequest]*(k.logRequest-length) + t[tRankShare]*k.logShare + t[tRankCount]*log2(float32(len(k.waiting)))
	held := func(risk float32) time.Duration {
		return time.Duration(min(float32(k.job.Expected)*exp2((1-risk)*(length-k.logRequest)), float32(horizon/10)))
	}
	k.passing, k.yielding, k.work = held(t[tPassRisk]), held(t[tYieldRisk]), k.share*exp2(length)/float32(day/time.Second)
}

func days(d time.Duration) float32 { return float32(d) * (1 / float32(day)) }

// logSeconds counts a minute more, as no prediction is finer.
func logSeconds(d time.Duration) float32 { return log2(float32(max(d, 0))/1e9+60) - typicalLength }

func (p *logRule) priority(s *State, d *decision, k *kind) float32 {
	return k.rank + p.terms[tRankAge]*d.age(s, k) + p.terms[tRankWaited]*logSeconds(s.Now-k.job.Submit) + (p.terms[tRankWide]+p.terms[tRankRush]*d.rush)*k.share
}

// decision is what the candidates of one decision are held against.
type decision struct {
	// oldest is nil unless it is overdue, and blocked is the kind of highest priority that cannot start.
	oldest, blocked *kind
	// The reservations are on NoHost until they are needed.
	forOldest, forBlocked Reservation
	blockedPriority       float32
	reservedBlocked       bool
	// passBar is what a job must be worth to delay the oldest, and room what speaks for keeping room, whatever the job.
	passBar, room float32
	rush          float32
	// patience is in days.
	patience float32
}

// age is how long a kind's oldest job has waited, against the patience.
func (d *decision) age(s *State, k *kind) float32 { return days(s.Now-k.job.Submit) / d.patience }

func (p *logRule) Choose(s *State) (Action, error) {
	p.catchUp(s)
	d := decision{blockedPriority: -math.MaxFloat32, rush: p.demand.rush(s.Now)}
	p.backlog, p.candidates = 0, p.candidates[:0]
	for _, k := range p.inView {
		p.backlog += k.work * float32(len(k.waiting))
	}
	d.patience = min(max(p.terms[tPatience]+(p.terms[tPatienceBacklog]+p.terms[tPatienceOverload]*p.backlog)*p.backlog, 0.1), days(mostPatience))
	for _, k := range p.inView {
		priority := p.priority(s, &d, k)
		if host := s.hostFor(&k.job, nil); host != cluster.NoHost {
			p.candidates = append(p.candidates, contender{k, host, priority})
		} else if priority > d.blockedPriority {
			d.blocked, d.blockedPriority = k, priority
		}
	}
	if len(p.candidates) == 0 { // Only kinds that are aside can start.
		k := p.of[s.Waiting[s.Startable[0].Job].Index]
		p.assess(s, k)
		p.candidates = append(p.candidates, contender{k, s.Startable[0].Host, p.priority(s, &d, k)})
	}
	p.guardOldest(s, &d)
	t := p.terms
	d.room = t[tRoom] + t[tRoomCrowding]*(log2((p.demand.crowded+0.5)/(p.demand.arrivals+demandArrivals/8))+2) + t[tRoomBacklog]*log2(1+8*p.backlog)
	d.room += t[tRoomHarm] * (log2(p.demand.harm/(p.demand.arrivals+demandArrivals/8)+0.1) - 4)
	d.room += t[tRoomRush]*d.rush + t[tRoomBurst]*(log2(p.demand.burstAt(s.Now)+0.01)+3) + t[tRoomLately]*(log2(p.demand.lately+1.0/1024)+2)
	if len(s.Running) > 0 {
		d.room += t[tRoomNextEnd] * logSeconds(s.Running[0].End-s.Now)
	}
	best := contender{}
	for _, c := range p.candidates {
		if best.kind != nil && c.priority <= best.priority || c.kind == d.oldest {
			continue
		}
		if c.host = p.hostBesideOldest(s, &d, c); c.host == cluster.NoHost {
			continue
		}
		if len(s.Running) == 0 || !p.leavesRoom(s, &d, c.kind) && !p.yields(s, &d, c) {
			best = c
		}
	}
	switch {
	case best.kind != nil:
		return Action{s.position(best.job.Index), best.host}, nil
	case d.oldest != nil && s.Startable[0].Job == 0:
		return s.Startable[0], nil
	}
	return Wait(), nil
}

// contender is a kind whose oldest job can start.
type contender struct {
	*kind
	host     int
	priority float32
}

// Whatever a model says, the bar for delaying an overdue job rises by at least leastRise a day, and no
// job waits more than mostPatience to be overdue. So none starves.
const (
	leastRise    = 1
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
	d.passBar = max(t[tPassHeld], leastRise)*days(s.Now-p.since) + max(t[tPassLate], 0)*days(late) - t[tPass] - (t[tPassRush]+t[tPassRushShare]*d.oldest.share)*p.demand.rush(d.forOldest.At) - t[tPassOldestShare]*d.oldest.logShare
}

// hostBesideOldest returns where a job can start if it is not worth delaying an overdue one, or NoHost.
func (p *logRule) hostBesideOldest(s *State, d *decision, c contender) int {
	if d.oldest == nil || c.host != d.forOldest.Host {
		return c.host
	}
	t, j := p.terms, c.job
	if c.weight+t[tPassLength]*c.length+t[tPassRequest]*(c.logRequest-typicalLength)+t[tPassShare]*c.logShare > d.passBar {
		return c.host
	}
	if j.Expected = c.passing; !s.delays(&j, &d.forOldest) {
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
	return t[tYield]+t[tYieldPriority]*(d.blockedPriority-c.priority)+t[tYieldDelay]*logSeconds(s.Now+j.Expected-r.At)+t[tYieldWait]*logSeconds(r.At-s.Now)+
		t[tYieldShare]*d.blocked.logShare+t[tYieldOwnShare]*c.logShare+t[tYieldRush]*p.demand.rush(r.At) > 0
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

// Recall asks again after an hour, as waiting raises a job's claim.
func (*logRule) Recall(s *State) time.Duration { return s.Now + time.Hour }
