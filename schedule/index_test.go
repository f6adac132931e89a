package schedule

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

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
				if got := endsIndexedFrom(t, p, sure(New(d.Name, 1)), int(seed%8)); !reflect.DeepEqual(got, want) {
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

// startsWithRestarts drives a queue as the simulator does, and now and then stops a running job.
func startsWithRestarts(t *testing.T, p *Problem, spec string, indexFrom int) (order []int) {
	starts, policy, rng := map[int]time.Duration{}, sure(New(spec, 1)), rand.New(rand.NewPCG(1, 1))
	q := NewQueue(p, func(job int, end End) { order, starts[job] = append(order, job), end.Start }, nil)
	q.indexFrom = indexFrom
	for next := 0; next < len(p.Jobs) || len(q.Waiting) > 0; q.Now += time.Minute {
		for ; next < len(p.Jobs) && p.Jobs[next].Submit <= q.Now; next++ {
			q.Submit(next)
		}
		if len(q.Running) > 0 {
			switch job := q.Running[rng.IntN(len(q.Running))].Index; rng.IntN(12) {
			case 0:
				q.Release(job, starts[job])
			case 1:
				q.Requeue(job, starts[job], expected(&p.Jobs[job]))
			}
		}
		for started := true; started; {
			var err error
			if started, _, err = q.Decide(policy); err != nil {
				t.Fatal(spec, err)
			}
		}
	}
	return order
}

func TestAStoppedJobRegainsItsPlaceInAnIndexedQueue(t *testing.T) {
	p := logOfUsers(6, 200)
	for _, spec := range []string{"best", "easy", "easy++", "conservative:depth=10", "f1"} {
		want, got := startsWithRestarts(t, p, spec, len(p.Jobs)+1), startsWithRestarts(t, p, spec, 4)
		if !slices.Equal(got, want) || len(want) <= len(p.Jobs) {
			t.Errorf("%s: got %v, want %v", spec, got, want)
		}
	}
}
