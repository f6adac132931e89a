package schedule

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// The features of a job that could start. Sizes are shares of the cluster and times
// are relative to other times, so a model carries over to other clusters and units.
// The factors below bring each to about 1 in size; the model files depend on them.
const (
	fBias      = iota
	fLength    // expected time against the recent mean, as a logarithm
	fShortest  // the shortest waiting job's expected time over its own
	fDominant  // its largest share of a resource
	fBreadth   // the same, as a logarithm
	fLeft      // the least share of a resource that it would leave free
	fAlignment // how well it matches what is free
	fWaited    // its slowdown so far, as a logarithm
	fSlack     // the time to spare before its deadline, against the recent mean
	fLastCall  // whether it must start now, or before the next job ends
	fHeldSoon  // the most that it and running jobs would hold a short while from now
	fHeldLong  // and halfway through its run
	fNextEnd   // the time until the next job ends, against its own
	fShutOut   // the weight of the startable jobs that it would shut out
	fDelays    // the weight of the blocked job whose reservation it would delay
	fBlocked   // the weight of all jobs that cannot start, against its own
	fQueue     // how many jobs wait, as a logarithm
	fBacklog   // the work that waits, against the recent mean, as a logarithm
	fLoad      // recent arrivals' work over the cluster's capacity
	fArrivals  // how many jobs are likely to arrive while it runs, as a logarithm
	fQuiet     // the time since the last arrival, against the usual gap
	fYoung     // how few jobs have arrived so far
	fHeldFar   // the most that it and running jobs would hold one mean run time from now
	fOverlap   // how much it needs the resources that long jobs hold
	features
)

// maxCandidates bounds the jobs that are scored at a decision, whose cost grows with their square.
const maxCandidates = 16

// shares is a struct, which unlike an array stays in registers.
type shares struct{ cpu, memory, storage, bandwidth float32 }

// candidate is a startable job and what the features need of it.
type candidate struct {
	Action
	job   *WaitingJob
	share shares
	// weight is how much it matters that the job starts soon, and key its rank among candidates.
	weight, key float32
}

// view is what all candidates of one decision have in common.
type view struct {
	*State
	scale      cluster.Resources
	inverse    shares
	resources  float32
	candidates []candidate
	free       shares
	floor      time.Duration
	// mean is the recent mean expected time, in nanoseconds.
	mean, shortest          float32
	blocked, topBlocked     float32
	reservation             Reservation
	nextEnd                 time.Duration
	used, heldSoon, heldFar shares
	queue, backlog, load    float32
	gap, quiet, young       float32
}

func (v *view) sharesOf(r *cluster.Resources) shares {
	i := v.inverse
	return shares{float32(r[0]) * i.cpu, float32(r[1]) * i.memory, float32(r[2]) * i.storage, float32(r[3]) * i.bandwidth}
}

func (s shares) plus(o shares) shares {
	return shares{s.cpu + o.cpu, s.memory + o.memory, s.storage + o.storage, s.bandwidth + o.bandwidth}
}

func (s shares) dot(o shares) float32 {
	return s.cpu*o.cpu + s.memory*o.memory + s.storage*o.storage + s.bandwidth*o.bandwidth
}

// most compares the bits, which orders numbers that are not negative without a branch.
func (s shares) most() float32 {
	return math.Float32frombits(max(math.Float32bits(s.cpu), math.Float32bits(s.memory), math.Float32bits(s.storage), math.Float32bits(s.bandwidth)))
}

// weightOf is what a job's waiting costs for each unit of time, under the goal.
func (v *view) weightOf(j *WaitingJob) float32 {
	if v.Goal == Deadlines {
		return v.mean / (0.25*v.mean + v.slack(j))
	}
	return v.mean / float32(max(j.Expected, v.floor))
}

func (v *view) slack(j *WaitingJob) float32 {
	if j.Deadline == 0 {
		return 100 * v.mean
	}
	return float32(max(j.Deadline-j.Expected-v.Now, 0))
}

func (v *view) read(s *State) {
	v.State, v.floor, v.candidates = s, 0, v.candidates[:0]
	if s.Capacity != v.scale || v.resources == 0 {
		inverse := func(r cluster.Resource) float32 {
			return float32(min(s.Capacity[r], 1)) / float32(max(s.Capacity[r], 1))
		}
		v.scale, v.inverse = s.Capacity, shares{inverse(cluster.CPU), inverse(cluster.Memory), inverse(cluster.Storage), inverse(cluster.Bandwidth)}
		whole := v.sharesOf(&s.Capacity)
		v.resources = max(whole.dot(whole), 1)
	}
	if s.Bounded {
		v.floor = ShortestRun
	}
	v.mean, v.free = float32(s.Past.Expected*1e9), v.sharesOf(&s.Free)
	v.shortest, v.blocked, v.topBlocked, v.reservation.Host = math.MaxFloat32, 0, 0, cluster.NoHost
	read := v.readAll
	if s.index != nil {
		read = v.readSample
	}
	top, backlog := read()
	if top >= 0 {
		v.reservation = s.Reserve(top)
	}
	v.queue, v.backlog = log2(float32(len(s.Waiting)-s.gaps))/3, log2(1+backlog/v.mean)/2
	v.load = float32(s.Past.Work / (s.Past.Work + s.Past.Gap + 1e-30))
	used := s.Capacity.Sub(s.Free)
	v.used, v.heldSoon, v.heldFar, v.nextEnd = v.sharesOf(&used), v.heldAfter(v.mean/2), v.heldAfter(v.mean), 0
	v.gap = float32(s.Past.Gap*1e9) + v.mean/100
	quiet := float32(s.Now - s.Past.Latest)
	v.quiet, v.young = 2*quiet/(quiet+3*v.gap), 60/(30+float32(s.Past.Arrived))
	if len(s.Running) > 0 {
		v.nextEnd = max(s.Running[0].End-s.Now, 0)
	}
}

// readAll finds the candidates. It returns the blocked job of most weight, or -1, and the work that waits.
func (v *view) readAll() (top int, backlog float32) {
	top, startable := -1, v.Startable
	for i := range v.Waiting {
		j := &v.Waiting[i]
		share, weight, expected := v.sharesOf(&j.Size), v.weightOf(j), float32(max(j.Expected, v.floor))
		backlog += share.most() * expected
		if expected < v.shortest {
			v.shortest = expected
		}
		if len(startable) > 0 && startable[0].Job == i {
			v.admit(candidate{startable[0], j, share, weight, keyOf(weight, share)})
			startable = startable[1:]
		} else if v.blocked += weight; weight > v.topBlocked {
			v.topBlocked, top = weight, i
		}
	}
	return top, backlog
}

// keyOf counts every job as a fiftieth of the cluster larger, so that tiny ones go by weight alone.
func keyOf(weight float32, share shares) float32 { return weight / (share.most() + 0.02) }

// sampledJobs gives the sums over an indexed queue to within about a fifth. The features take their logarithms.
const sampledJobs = 32

// readSample is readAll for an indexed queue. The candidates are exact, and the rest is from a sample.
func (v *view) readSample() (top int, backlog float32) {
	weight := func(least, most *WaitingJob) float32 {
		urgent := *least
		if v.Goal == Deadlines {
			if urgent.Expected = most.Expected; least.Deadline == noDeadline {
				urgent.Deadline = 0
			} else if most.Deadline == noDeadline {
				return max(v.weightOf(&urgent), v.weightOf(&WaitingJob{}))
			}
		}
		return v.weightOf(&urgent)
	}
	var found [maxCandidates]match
	for _, m := range v.index.first(v.State, search{rank: func(least, most *WaitingJob, _ int) float64 {
		return -float64(keyOf(weight(least, most), v.sharesOf(&least.Size)))
	}}, found[:]) {
		at := v.position(m.node.job.Index)
		j := &v.Waiting[at]
		v.candidates = append(v.candidates, candidate{Action{at, m.host}, j, v.sharesOf(&j.Size), v.weightOf(j), float32(-m.rank)})
	}
	v.shortest = float32(max(v.Waiting[v.find(search{rank: byLength, anywhere: true}).Job].Expected, v.floor))
	top, sampled := -1, 0
	for i := 0; i < len(v.Waiting); i += 1 + len(v.Waiting)/sampledJobs {
		j := &v.Waiting[i]
		if isGap(*j) {
			continue
		}
		sampled, backlog = sampled+1, backlog+v.sharesOf(&j.Size).most()*float32(max(j.Expected, v.floor))
		if weight := v.weightOf(j); v.Beside(i, nil) == cluster.NoHost {
			if v.blocked += weight; weight > v.topBlocked {
				v.topBlocked, top = weight, i
			}
		}
	}
	scale := float32(len(v.Waiting)-v.gaps) / float32(sampled)
	v.blocked *= scale
	return top, backlog * scale
}

// admit keeps the candidates that matter most for their size.
func (v *view) admit(c candidate) {
	if len(v.candidates) < maxCandidates {
		v.candidates = append(v.candidates, c)
		return
	}
	least := &v.candidates[0]
	for i := range v.candidates {
		if v.candidates[i].key < least.key {
			least = &v.candidates[i]
		}
	}
	if c.key > least.key {
		*least = c
	}
}

// heldAfter returns what running jobs are expected to hold some nanoseconds from now.
func (v *view) heldAfter(wait float32) shares {
	var held cluster.Resources
	at := v.Now + time.Duration(wait)
	for i := len(v.Running) - 1; i >= 0 && v.Running[i].End > at; i-- {
		size := &v.Running[i].Size
		held[0], held[1], held[2], held[3] = held[0]+size[0], held[1]+size[1], held[2]+size[2], held[3]+size[3]
	}
	return v.sharesOf(&held)
}

func (v *view) describe(c *candidate, f *[features]float32) {
	j := c.job
	expected, dominant, slack := float32(max(j.Expected, v.floor)), c.share.most(), v.slack(j)
	f[fBias], f[fQueue], f[fBacklog], f[fLoad], f[fQuiet], f[fYoung] = 1, v.queue, v.backlog, 4*(v.load-0.45), v.quiet, v.young
	f[fLength], f[fShortest] = log2(expected/v.mean)/2, v.shortest/expected
	f[fDominant], f[fBreadth] = 2*dominant, log2(dominant+0.002)/4+0.5
	f[fWaited], f[fSlack] = log2(1+float32(v.Now-j.Submit)/expected)/2, slack/(slack+v.mean)
	f[fNextEnd], f[fArrivals] = float32(v.nextEnd)/(float32(v.nextEnd)+expected), log2(1+expected/v.gap)/3
	f[fBlocked] = log2(1+v.blocked/c.weight) / 3
	used := v.used.plus(c.share)
	f[fLeft], f[fAlignment] = 2*(1-used.most()), 6*c.share.dot(v.free)/v.resources
	f[fHeldLong] = 2*v.heldAfter(expected/2).plus(c.share).most() - 1
	f[fLastCall], f[fHeldSoon], f[fHeldFar], f[fOverlap], f[fDelays] = 0, 0, 0, 0, 0
	if slack == 0 && v.Goal == Deadlines {
		f[fLastCall] = 2
	} else if slack < float32(v.nextEnd) && v.Goal == Deadlines {
		f[fLastCall] = 0.5
	}
	if expected > v.mean/2 {
		f[fHeldSoon] = 2 * v.heldSoon.plus(c.share).most()
	}
	if expected > v.mean {
		f[fHeldFar], f[fOverlap] = 2*v.heldFar.plus(c.share).most(), 18*c.share.dot(v.heldSoon)/v.resources
	}
	var shutOut float32
	for i := range v.candidates {
		const full = 1 + 1e-6
		if other := &v.candidates[i]; other != c && used.plus(other.share).most() > full {
			shutOut += other.weight
		}
	}
	f[fShutOut] = log2(1+shutOut/c.weight) / 2
	if r := &v.reservation; r.Host == c.Host && v.delays(j, r) {
		f[fDelays] = log2(1+v.topBlocked*float32(v.Now+j.Expected-r.At)/(c.weight*(float32(r.At-v.Now)+v.mean/10))) / 3
	}
}
