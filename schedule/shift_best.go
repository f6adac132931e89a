package schedule

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/shift"
)

const (
	// With more jobs waiting than mostPlanned, a plan would take too long, and they go by deadline.
	mostPlanned = 2000
	// While some job waits for room, the plan is made again this often, and up to fewPlanned jobs at each early end.
	pressedEvery, fewPlanned = 15 * time.Minute, 200
	// From this many arrivals on, more are expected.
	leastStream = 16
	// One of this many hosts keeps room for a job that cannot wait.
	hostsPerSpare = 8
	// Up to this many jobs are also moved in pairs.
	mostPaired = 50
	// Each job that ends leaves this share of the overrun that is allowed for, which has a limit.
	overrunKept, mostOverrun = 0.99, 4
)

// shifter is "best" for carbon and cost. It first plans the waiting jobs so that as many as it can
// end in time, and keeps room for the arrivals of the last day to come again. Each job then moves to
// the cheapest host and start that this leaves. It plans again when the forecast changes.
type shifter struct {
	follower
	prospect
	plan     []booked
	profiles []profile
	weights  []float64
	cores    int64
	// arrived holds the jobs of the last day, and began is when the first of all came.
	arrived []WaitingJob
	began   time.Duration
	// The plan was made at planned, and holds until stale. Pressed says that some job in it waits for room.
	planned, stale time.Duration
	pressed        bool
	// overrun is the largest share by which a job has lately passed its expected time, and starts holds those of the running.
	overrun float64
	starts  map[int]time.Duration
}

// padded is a job as it is planned: with time to overrun and for its host to boot, and its GPUs in the place of bandwidth.
func (p *shifter) padded(s *State, j WaitingJob) booked {
	if n := s.Needs(j.Index); n != nil && s.first == nil {
		j.Size[cluster.Bandwidth] = n.GPU
	}
	j.Expected += p.lead + time.Duration(p.overrun*float64(j.Expected))
	return booked{WaitingJob: j, host: cluster.NoHost}
}

// mayWait is false for a job whose needs the plan does not count.
func mayWait(s *State, b *booked) bool {
	n := s.Needs(b.Index)
	return n == nil || len(n.Named) == 0 && n.GPU == b.Size[cluster.Bandwidth]
}

func (p *shifter) inTime(b *booked) bool {
	return b.host != cluster.NoHost && b.start-p.lead <= b.latestStart()
}

// catchUp books the newcomers, or finds the plan stale.
func (p *shifter) catchUp(s *State) {
	events, anew := p.news(s)
	if anew {
		*p = shifter{follower: p.follower, profiles: make([]profile, len(s.Rooms)), began: events[0].at, planned: -1, starts: map[int]time.Duration{}}
	}
	for _, e := range events {
		j := waitingJob(s.jobs, int(e.job))
		if e.what == jobFinished {
			over := float64(e.at-p.starts[j.Index]-p.lead)/float64(j.Expected) - 1
			if p.overrun *= overrunKept; e.at > p.starts[j.Index]+j.Expected+p.lead+time.Second { // Less is rounding.
				p.overrun = min(max(p.overrun, over), mostOverrun)
			}
			delete(p.starts, j.Index)
		}
		switch {
		case e.what == jobQueued:
			if j.Submit == e.at {
				p.arrived = append(p.arrived, j)
			}
			if p.planned = -1; s.Now < p.stale {
				p.refresh(s, j.Deadline)
				b := p.padded(s, j)
				if p.bookCheapest(s, &b); !p.inTime(&b) {
					p.stale = s.Now
				}
				p.plan = append(p.plan, b)
			}
		case e.what == jobStarted:
			p.starts[j.Index] = e.at
			p.plan = slices.DeleteFunc(p.plan, func(b booked) bool { return b.Index == j.Index })
		case e.what == jobStopped, p.pressed && len(p.plan) <= fewPlanned:
			p.stale = s.Now
		}
	}
	for len(p.arrived) > 0 && p.arrived[0].Submit <= s.Now-day {
		p.arrived = p.arrived[1:]
	}
}

func (p *shifter) Choose(s *State) (Action, error) {
	if p.catchUp(s); len(s.Waiting)-s.gaps > mostPlanned {
		p.stale = s.Now
		return edf(s), nil
	}
	for ; ; p.stale = s.Now {
		if s.Now >= p.stale {
			p.replan(s)
		}
		blocked := false
		for i := range p.plan {
			if b := &p.plan[i]; b.host != cluster.NoHost && b.start <= s.Now {
				at := s.position(b.Index)
				if s.mayStart(&s.Waiting[at], b.host) {
					return Action{at, b.host}, nil
				} else if host := s.Beside(at, nil); host != cluster.NoHost && p.planned == s.Now {
					p.stale = s.Now
					return Action{at, host}, nil
				}
				blocked = true
			}
		}
		if !blocked || p.planned == s.Now {
			return Wait(), nil
		}
	}
}

func (p *shifter) Recall(s *State) time.Duration {
	at := p.stale
	for i := range p.plan {
		if b := &p.plan[i]; b.host != cluster.NoHost && b.start > s.Now {
			at = min(at, b.start)
		}
	}
	return at
}

func (p *shifter) replan(s *State) {
	// The last plan's order comes first, since it met its deadlines.
	starts, reach := make(map[int]time.Duration, len(p.plan)), s.Now
	for i := range p.plan {
		if b := &p.plan[i]; p.inTime(b) {
			starts[b.Index] = b.start
		}
	}
	for i := range s.Waiting {
		reach = max(reach, s.Waiting[i].Deadline)
	}
	p.refresh(s, reach)
	p.plan, p.weights, p.cores = p.plan[:0], p.weights[:0], 0
	for _, j := range s.Waiting {
		if !isGap(j) {
			p.plan = append(p.plan, p.padded(s, j))
		}
	}
	for h := range s.hosts {
		p.cores += s.hosts[h].Size[cluster.CPU]
		p.weights = append(p.weights, max(shift.WattsPerMIPS(&s.hosts[h]), 1e-12)*s.Grid.PUE(s.Host(h)))
	}
	var fittest func(*booked) time.Duration
	fewest := math.MaxInt
	for _, order := range []func(*booked) time.Duration{
		func(b *booked) time.Duration { return b.Deadline },
		func(b *booked) time.Duration { return cmp.Or(starts[b.Index], b.latestStart()) },
		func(b *booked) time.Duration { return b.latestStart() },
	} {
		if late := p.pack(s, order); late < fewest {
			if fittest, fewest = order, late; late == 0 {
				break
			}
		}
	}
	if fewest > 0 {
		p.pack(s, fittest)
	}
	p.keepRoom(s)
	// Where more jobs keep coming, a finer plan would soon be undone.
	if p.cheapen(s); len(p.plan) <= mostPaired && !p.streaming(s) {
		p.swapPairs(s)
	}
	if p.planned, p.stale = s.Now, p.until; p.pressed || len(p.arrived) >= leastStream {
		p.stale = min(p.stale, s.Now+pressedEvery)
	}
}

// pack books every job as early as it can, in some order but for those that are late anyway or have
// no deadline. It returns how many are late.
func (p *shifter) pack(s *State, order func(*booked) time.Duration) (late int) {
	for h := range p.profiles {
		free := s.Rooms[h].Free
		free[cluster.Bandwidth] = 0
		for _, gpu := range s.Rooms[h].GPUs {
			free[cluster.Bandwidth] += gpu
		}
		p.profiles[h] = append(p.profiles[h][:0], profileStep{s.Now, free})
	}
	for _, r := range s.Running {
		on := &p.profiles[r.Host]
		end := max(r.End+p.lead+time.Duration(p.overrun*float64(expected(&s.jobs[r.Index]))), s.Now+time.Second)
		if over := s.Now - r.End - p.lead; over > 0 {
			// To expect it to end at any moment would mean a new plan at every moment.
			end = s.Now + min(max(over, time.Minute), pressedEvery)
		}
		last := &(*on)[on.cut(end)]
		last.free = last.free.Add(p.padded(s, WaitingJob{Size: r.Size, Index: r.Index}).Size)
	}
	slices.SortFunc(p.plan, func(a, b booked) int { return cmp.Or(cmp.Compare(order(&a), order(&b)), a.Index-b.Index) })
	var rest []*booked
	p.holdSpare(s, +1)
	for i := range p.plan {
		if b := &p.plan[i]; p.findEarliest(s, b, s.Now) && p.inTime(b) {
			p.profiles[b.host].hold(b, +1)
		} else {
			rest = append(rest, b)
		}
	}
	p.holdSpare(s, -1)
	defer p.holdSpare(s, +1)
	rest = slices.DeleteFunc(rest, func(b *booked) bool {
		saved := p.findEarliest(s, b, s.Now) && p.inTime(b)
		if saved {
			p.profiles[b.host].hold(b, +1)
		} else if b.Deadline > 0 {
			late++
		}
		return saved
	})
	slices.SortStableFunc(rest, func(a, b *booked) int { return cmp.Compare(a.Submit, b.Submit) })
	for _, b := range rest {
		if p.findEarliest(s, b, s.Now) {
			p.profiles[b.host].hold(b, +1)
		}
	}
	return late
}

// streaming reports whether more jobs are expected.
func (p *shifter) streaming(s *State) bool {
	return len(p.arrived) >= leastStream && (s.Now-p.began >= day || (s.Now-s.Past.Latest).Seconds() < 8*s.Past.Gap)
}

// holdSpare keeps room for the largest recent job, where that is a small part of the fleet, and the
// cores whose use would have a power cap slow every job. Only jobs that would be late take either.
func (p *shifter) holdSpare(s *State, sign int64) {
	spare := booked{WaitingJob: WaitingJob{Expected: horizon - s.Now}, start: s.Now}
	for h, cores := range s.surplus {
		capped := spare
		capped.Size[cluster.CPU] = cores
		p.profiles[h].hold(&capped, sign)
	}
	for i := 0; i < len(p.arrived) && p.streaming(s); i++ {
		if size := p.arrived[i].Size; size[cluster.CPU] > spare.Size[cluster.CPU] && 4*size[cluster.CPU] <= p.cores {
			spare.Size = size
		}
	}
	for h := len(p.profiles) - 1; h >= 0 && spare.Size[cluster.CPU] > 0; h -= hostsPerSpare {
		p.profiles[h].hold(&spare, sign)
	}
}

// keepRoom books the last day's arrivals once more, or on the first day those so far, if jobs keep coming.
func (p *shifter) keepRoom(s *State) {
	if !p.streaming(s) {
		return
	}
	period, count := min(s.Now-p.began, day), 0
	for later := period; later > 0 && later <= day && count < mostPlanned; later += period {
		for _, j := range p.arrived[max(len(p.arrived)-mostPlanned, 0):] {
			if b := p.padded(s, j); j.Submit > p.began && j.Submit+later < p.reach && p.findEarliest(s, &b, j.Submit+later) {
				p.profiles[b.host].hold(&b, +1)
			}
			count++
		}
	}
}
