package schedule

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

const day = 24 * time.Hour

// Terms multiply logarithms less these typical values, so that training can move each term by itself.
const (
	typicalLength   = 10  // 17 minutes
	typicalWeight   = -9  // 1 over 9 minutes
	typicalShare    = -4  // a sixteenth
	typicalDemand   = -18 // in 1/s²
	typicalCrowding = -2  // a quarter of newcomers
	typicalHarm     = 4   // a slowdown of 16
	typicalBurst    = -3  // about one job of 10 s
)

// logRule is "best" for logs. It predicts run times from each user's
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
			// A burst of untried jobs rests on one guess, and must not buy weeks of patience.
			p.works[e.job] = k.work * (k.jobs + 1) / (k.jobs + float32(len(k.waiting)))
			p.demand.note(e.at, e.crowded, k.share, exp2(k.weight+typicalWeight), p.works[e.job])
		case jobStarted:
			p.demand.harm += exp2(k.weight+typicalWeight) * float32(e.at-s.jobs[e.job].Submit) / 1e9
			k.leave(s, e.job)
			k.noteRunning(+1)
			p.starts[e.job] = e.at
		case jobDropped:
			k.leave(s, e.job)
		case jobFinished:
			k.noteRunning(-1)
			p.demand.excess += k.share*days(e.at-p.starts[e.job]) - p.works[e.job]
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
	return k.rank + p.terms[tRankAge]*d.age(s, k) + p.terms[tRankWaited]*logSeconds(s.Now-k.job.Submit) +
		(p.terms[tRankWide]+p.terms[tRankRush]*d.rush)*k.share
}

// decision is what the candidates of one decision are held against.
type decision struct {
	// oldest is nil unless it is overdue, and blocked is the kind of highest priority that cannot start.
	oldest, blocked *kind
	// The reservation for the blocked kind is made only once it is needed.
	forOldest, forBlocked Reservation
	blockedPriority       float32
	reservedBlocked       bool
	// passBar is what a job must be worth to delay the oldest, and room what speaks for keeping room, whatever the job.
	passBar, room float32
	// rush is that of the coming hours: see [demand.rush].
	rush float32
	// patience is in days.
	patience float32
}

// leastPatience, in days, keeps ages finite.
const leastPatience = 0.1

// age is how long a kind's oldest job has waited, against the patience.
func (d *decision) age(s *State, k *kind) float32 { return days(s.Now-k.job.Submit) / d.patience }

func (p *logRule) Choose(s *State) (Action, error) {
	p.catchUp(s)
	d := decision{blockedPriority: -math.MaxFloat32, rush: p.demand.rush(s.Now)}
	t, excess := p.terms, p.demand.excessAt(s.Now)
	d.patience = min(max(t[tPatience]+(t[tPatienceBacklog]+t[tPatienceOverload]*excess)*excess, leastPatience), days(mostPatience))
	p.backlog, p.candidates = 0, p.candidates[:0]
	for _, k := range p.inView {
		p.backlog += k.work * float32(len(k.waiting))
		priority := p.priority(s, &d, k)
		if host := s.hostFor(&k.job, nil); host != cluster.NoHost {
			p.candidates = append(p.candidates, contender{k, host, priority + t[tRankChance]*k.share*d.age(s, k)})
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
	d.room = p.worthOfRoom(s, d.rush)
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

// Recall asks again after an hour, as waiting raises a job's claim.
func (*logRule) Recall(s *State) time.Duration { return s.Now + time.Hour }
