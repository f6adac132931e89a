package schedule

import (
	"math"
	"time"
)

// The network is a linear term beside one layer of rectified units.
const (
	// The model files fix how many there are.
	hiddenUnits = 8
	// The weights are the linear term's, then each unit's, then the units' outputs.
	weightCount = features + hiddenUnits*features + hiddenUnits
)

type network [weightCount]float32

func dot(w, f *[features]float32) float32 {
	var a, b, c, d float32
	for i := 0; i < features; i += 4 {
		a, b, c, d = a+w[i]*f[i], b+w[i+1]*f[i+1], c+w[i+2]*f[i+2], d+w[i+3]*f[i+3]
	}
	return a + b + c + d
}

func (n *network) score(f *[features]float32) float32 {
	score := dot((*[features]float32)(n[:features]), f)
	for unit, output := range n[weightCount-hiddenUnits:] {
		x := dot((*[features]float32)(n[(unit+1)*features:]), f)
		score += output * (x + math.Float32frombits(math.Float32bits(x)&^(1<<31))) / 2
	}
	return score
}

// scorer is "best" for jobs of like length, and for deadlines. It starts the job with the
// highest score if that is positive or the cluster is empty, and otherwise waits.
type scorer struct {
	network *network
	view    view
}

func (*scorer) searches() {}

func (p *scorer) Choose(s *State) (Action, error) {
	best, most := Wait(), float32(0)
	if len(s.Running) == 0 {
		if best, most = s.Startable[0], -math.MaxFloat32; len(s.Startable) == 1 && s.index == nil {
			return best, nil
		}
	}
	p.view.read(s)
	var f [features]float32
	for i := range p.view.candidates {
		c := &p.view.candidates[i]
		p.view.describe(c, &f)
		if score := p.network.score(&f); score > most {
			best, most = c.Action, score
		}
	}
	if best.Job < 0 {
		return starved(s), nil
	}
	return best, nil
}

// Recall asks again a few times if no job arrives, as room that is kept for newcomers
// is wasted once they stop coming.
func (p *scorer) Recall(s *State) time.Duration {
	const (
		// The calls are this many mean gaps between arrivals apart. A Poisson stream
		// pauses for all of them once in 400 gaps.
		calls, gapsApart = 4, 1.5
		// A stream that has lasted for more arrivals is unlikely to end in any one lull.
		youngStream = 100
	)
	past := &s.Past
	if s.Goal == Deadlines || past.Arrived > youngStream {
		return 0
	}
	// Rounding keeps starts on the grid of the input's times.
	step := max(time.Duration(min(gapsApart*past.Gap*1e9, float64(horizon/1000)))/past.resolution, 1) * past.resolution
	if call := (s.Now-past.Latest)/step + 1; call <= calls {
		return past.Latest + call*step
	}
	return 0
}

// starved returns the oldest job that fits and has been held back for too many times
// its expected run time. Training sees only stretches of a stream, where holding a
// job for good looks cheap. In HPC logs the expected times are padded already.
func starved(s *State) Action {
	// Recent is in arrivals, and the limits are multiples of a job's expected run time.
	const recent, limit, limitInLogs = 256, 200, 8
	patience := time.Duration(limit)
	if s.Bounded {
		// Keeping room gains nothing on a machine that has not lately been short of it.
		if s.Past.Crowded == 0 || s.Past.Arrived-s.Past.Crowded > recent {
			return s.Startable[0]
		}
		patience = limitInLogs
	}
	return s.find(search{rank: func(least, _ *WaitingJob, _ int) float64 {
		if (s.Now-least.Submit)/patience > least.Expected {
			return 0
		}
		return never
	}})
}
