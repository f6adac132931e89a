package gym

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/workload"
)

// A Draw returns the jobs of the episode with a seed, all of one set, and says which they are.
type Draw func(seed uint64) (jobs []workload.Job, about map[string]any, err error)

// Generated draws the first set of `tonnage generate jobs --count 100 --logs 0`.
func Generated(seed uint64) ([]workload.Job, map[string]any, error) {
	jobs, err := workload.JobMix{Jobs: 100}.Generate(seed)
	return slices.DeleteFunc(jobs, func(j workload.Job) bool { return j.Set != "0" }), nil, err
}

// From draws one of the sets of some jobs and, if most is above 0, that many of its jobs in a row.
// It tells where they lie in the order of [trace.JobFile.Window], counted from offset.
func From(jobs []workload.Job, most, offset int) Draw {
	index := map[string]int{}
	var sets [][]workload.Job
	for _, j := range jobs {
		if _, seen := index[j.Set]; !seen {
			index[j.Set], sets = len(sets), append(sets, nil)
		}
		sets[index[j.Set]] = append(sets[index[j.Set]], j)
	}
	firsts := make([]int, len(sets))
	for i, set := range sets {
		slices.SortStableFunc(set, func(a, b workload.Job) int { return cmp.Compare(a.Submit, b.Submit) })
		firsts[i], offset = offset, offset+len(set)
	}
	return func(seed uint64) ([]workload.Job, map[string]any, error) {
		if len(sets) == 0 {
			return nil, nil, fault.Inputf("there are no jobs")
		}
		i := seed % uint64(len(sets))
		first, count := stretch(seed, len(sets[i]), most)
		return sets[i][first : first+count], map[string]any{"first": firsts[i] + first, "count": count}, nil
	}
}

// stretch draws at most so many of n items in a row, or all if most is 0.
func stretch(seed uint64, n, most int) (first, count int) {
	count = min(cmp.Or(most, n), n)
	return rand.New(rand.NewPCG(seed, 0)).IntN(n - count + 1), count
}

// Jobs is the game of `tonnage schedule` on a problem, with the jobs that are drawn in place of its own.
func Jobs(problem schedule.Problem, draw Draw, slots int) Game {
	return Game{Rows: slots + 1, Columns: scheduleColumns, play: func(_ context.Context, e *episode) (err error) {
		p := problem
		if p.Jobs, e.about, err = draw(e.seed); err != nil {
			return err
		}
		env, err := schedule.NewEnv(&p)
		if err != nil {
			return err
		}
		policy := scheduler{slots: slots, choose: e.choose}
		// The engine's own reward for slowdown knows no bound.
		meter := newSlowdownMeter(p.Jobs, p.Bounded)
		for s, reward := env.Reset(0), 0.0; s != nil; {
			if p.Goal == schedule.Deadlines {
				e.cost -= reward / float64(len(p.Jobs))
			} else {
				e.cost += meter.read(s)
			}
			action, err := policy.Choose(s)
			if err == nil {
				s, reward, err = env.Step(action)
			}
			if err != nil {
				return err
			}
		}
		result, err := env.Result()
		e.cost, e.figures = p.Loss(&result), result
		return err
	}}
}
