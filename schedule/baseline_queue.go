package schedule

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/plugin/registry"
)

func fifo(s *State) Action {
	if a := s.Startable[0]; a.Job == 0 {
		return a
	}
	return Wait()
}

func easy(s *State) Action {
	if a := s.Startable[0]; a.Job == 0 {
		return a
	}
	reserved := s.Reserve(0)
	return s.find(search{rank: byAge, beside: &reserved})
}

// ranked starts the waiting job with the lowest score. While that cannot start, it
// holds a reservation and others fill in by score; or, without backfilling, all wait.
type ranked struct {
	// score is a [ranking] at a time.
	score    func(now time.Duration, least, most *WaitingJob) float64
	backfill bool
}

func addRanked(r *registry.Registry[Policy], score func(time.Duration, *WaitingJob, *WaitingJob) float64, d Description) {
	d.Settings = []registry.Setting{{
		Name: "backfill", Kind: registry.Choice, Default: "yes", Choices: []string{"yes", "no"},
		Help: "whether other jobs may start while the first does not fit, if they do not delay it",
	}}
	r.Add(d, func(v registry.Values, _ uint64) (Policy, error) {
		return ranked{score, v.Text("backfill") == "yes"}, nil
	})
}

func wfp3(now time.Duration, least, most *WaitingJob) float64 {
	waited := float64(now-least.Submit) / float64(least.Expected)
	return -waited * waited * waited * float64(most.Size[cluster.CPU])
}

// f1 has its paper's fitted weight for the submit time, in seconds.
func f1(_ time.Duration, least, most *WaitingJob) float64 {
	cores := least.Size[cluster.CPU]
	if least.Expected < time.Second { // The logarithm is negative.
		cores = most.Size[cluster.CPU]
	}
	return float64(float64(cores)/float64(cluster.Core)*math.Log10(least.Expected.Seconds())) + float64(870*math.Log10(max(least.Submit.Seconds(), 0.1)))
}

func (ranked) searches() {}

func (p ranked) Choose(s *State) (Action, error) {
	rank := func(least, most *WaitingJob, _ int) float64 { return p.score(s.Now, least, most) }
	first := s.find(search{rank: rank, anywhere: true}).Job
	if host := s.Beside(first, nil); host != cluster.NoHost {
		return Action{first, host}, nil
	}
	if !p.backfill {
		return Wait(), nil
	}
	reserved := s.Reserve(first)
	return s.find(search{rank: rank, beside: &reserved}), nil
}
