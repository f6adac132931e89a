package schedule

import (
	"slices"
	"testing"

	"github.com/tonnage/tonnage/cluster"
)

// endsIndexedFrom plays a policy with the queue indexed from some length.
func endsIndexedFrom(t *testing.T, p *Problem, policy Policy, jobs int) []End {
	t.Helper()
	e := sure(NewEnv(p))
	e.queue.indexFrom = jobs
	for _, set := range e.sets {
		if err := e.play(t.Context(), set, policy); err != nil {
			t.Fatal(err)
		}
	}
	return sure(e.Result()).Ends
}

func TestTheIndexFindsWhatAScanDoes(t *testing.T) {
	for seed := range uint64(60) {
		withNeeds, _ := oracleProblem(seed, 40)
		brief := untidyProblem(seed)
		// This brings run times under a second, and some within an overdue job's grace.
		for i := range brief.Jobs {
			brief.Jobs[i].Expected >>= 6 * (i % 3)
		}
		for _, p := range []*Problem{untidyProblem(seed), brief, withNeeds} {
			for _, d := range Policies() {
				if _, searches := sure(New(d.Name, 1)).(searcher); !searches || d.Name == "best" {
					continue
				}
				want := endsIndexedFrom(t, p, sure(New(d.Name, 1)), len(p.Jobs)+1)
				if got := endsIndexedFrom(t, p, sure(New(d.Name, 1)), int(seed%8)); !slices.Equal(got, want) {
					t.Fatalf("seed %d, %s: got %v, want %v", seed, d.Name, got, want)
				}
			}
		}
	}
}

// twinViews is fifo, and checks the network's view of an indexed queue against a plain one.
type twinViews struct{ *testing.T }

func (twinViews) searches() {}

func (t twinViews) Choose(s *State) (Action, error) {
	plain := *s
	plain.index, plain.gaps, plain.Waiting, plain.Startable = nil, 0, slices.DeleteFunc(slices.Clone(s.Waiting), isGap), nil
	for i := range plain.Waiting {
		if host := plain.Beside(i, nil); host != cluster.NoHost {
			plain.Startable = append(plain.Startable, Action{i, host})
		}
	}
	figures := func(s *State) []float32 {
		var v view
		v.read(s)
		var keys []float32
		for _, c := range v.candidates {
			keys = append(keys, c.key)
		}
		slices.Sort(keys)
		return append(keys, v.shortest, v.queue)
	}
	if got, want := figures(s), figures(&plain); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
	return fifo(s), nil
}

func TestTheNetworkScoresTheSameJobsInAnIndexedQueue(t *testing.T) {
	for seed := range uint64(40) {
		p := untidyProblem(seed)
		for i := range p.Jobs {
			p.Jobs[i].Submit /= 16
		}
		endsIndexedFrom(t, p, twinViews{t}, 0)
	}
}
