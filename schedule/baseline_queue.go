package schedule

import (
	"math"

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

// ranked starts the waiting job that a search puts first. While that cannot start, it
// holds a reservation and others fill in by rank; or, without backfilling, all wait.
type ranked struct{ backfill bool }

func addRanked[P interface {
	wfp3 | f1
	Policy
}](r *registry.Registry[Policy], d Description) {
	d.Settings = []registry.Setting{{
		Name: "backfill", Kind: registry.Choice, Default: "yes", Choices: []string{"yes", "no"},
		Help: "whether other jobs may start while the first does not fit, if they do not delay it",
	}}
	r.Add(d, func(v registry.Values, _ uint64) (Policy, error) {
		return P{ranked{v.Text("backfill") == "yes"}}, nil
	})
}

type wfp3 struct{ ranked }

func (p wfp3) Choose(s *State) (Action, error) {
	return p.choose(s, search{rank: func(least, most *WaitingJob, _ int) float64 {
		waited := float64(s.Now-least.Submit) / float64(least.Expected)
		return -waited * waited * waited * float64(most.Size[cluster.CPU])
	}}), nil
}

type f1 struct{ ranked }

// fixedRank has the paper's fitted weight for the submit time, in seconds.
func (f1) fixedRank(j *WaitingJob) float64 {
	cores := float64(j.Size[cluster.CPU]) / float64(cluster.Core)
	return float64(cores*math.Log10(j.Expected.Seconds())) + float64(870*math.Log10(max(j.Submit.Seconds(), 0.1)))
}

func (p f1) Choose(s *State) (Action, error) {
	return p.choose(s, search{fixed: true, rank: func(j, _ *WaitingJob, _ int) float64 { return p.fixedRank(j) }}), nil
}

func (ranked) searches() {}

func (p ranked) choose(s *State, by search) Action {
	by.anywhere = true
	first := s.find(by).Job
	if host := s.Beside(first, nil); host != cluster.NoHost {
		return Action{first, host}
	}
	if !p.backfill {
		return Wait()
	}
	by.anywhere, by.beside = false, new(s.Reserve(first))
	return s.find(by)
}
