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
	for _, a := range s.Startable {
		if a.Host = s.Beside(a.Job, &reserved); a.Host != cluster.NoHost {
			return a
		}
	}
	return Wait()
}

// ranked starts the waiting job with the lowest score. While that cannot start, it
// holds a reservation and others fill in by score; or, without backfilling, all wait.
type ranked struct {
	score    func(now time.Duration, j *WaitingJob) float64
	backfill bool
}

func addRanked(r *registry.Registry[Policy], score func(time.Duration, *WaitingJob) float64, d Description) {
	d.Settings = []registry.Setting{{
		Name: "backfill", Kind: registry.Choice, Default: "yes", Choices: []string{"yes", "no"},
		Help: "whether other jobs may start while the first does not fit, if they do not delay it",
	}}
	r.Add(d, func(v registry.Values, _ uint64) (Policy, error) {
		return ranked{score, v.Text("backfill") == "yes"}, nil
	})
}

func wfp3(now time.Duration, j *WaitingJob) float64 {
	waited := float64(now-j.Submit) / float64(j.Expected)
	return -waited * waited * waited * float64(j.Size[cluster.CPU])
}

// f1 has its paper's fitted weight for the submit time, in seconds.
func f1(_ time.Duration, j *WaitingJob) float64 {
	cores := float64(j.Size[cluster.CPU]) / float64(cluster.Core)
	return float64(cores*math.Log10(j.Expected.Seconds())) + float64(870*math.Log10(max(j.Submit.Seconds(), 0.1)))
}

func (p ranked) Choose(s *State) (Action, error) {
	first, lowest := 0, math.Inf(1)
	for i := range s.Waiting {
		if score := p.score(s.Now, &s.Waiting[i]); score < lowest {
			first, lowest = i, score
		}
	}
	for _, a := range s.Startable {
		if a.Job == first {
			return a, nil
		}
	}
	best := Wait()
	if !p.backfill {
		return best, nil
	}
	reserved, lowest := s.Reserve(first), math.Inf(1)
	for _, a := range s.Startable {
		if a.Host == reserved.Host && s.delays(&s.Waiting[a.Job], &reserved) {
			continue
		}
		if score := p.score(s.Now, &s.Waiting[a.Job]); score < lowest {
			best, lowest = a, score
		}
	}
	return best, nil
}
