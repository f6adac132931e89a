package timetable

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/parallel"
	"github.com/tonnage/tonnage/internal/timeline"
)

// windowJobs is the fewest jobs that start in a window, but for a set's first and last.
// A move scans its window, so larger ones are slower.
const windowJobs = 128

// window is the jobs that run wholly within a stretch of time, and must stay there.
// Windows share no time, so they can be searched side by side.
type window struct {
	Set
	whole *Set
	// index holds the place in the whole set of each job, and fixed that of each job
	// that crosses an edge.
	index, fixed []int
	seed         uint64
}

func (w *window) hasNeeds() bool {
	has := func(job int) bool { return w.whole.Jobs[job].Needs != nil }
	return slices.ContainsFunc(w.index, has) || slices.ContainsFunc(w.fixed, has)
}

// Improve makes one pass over the sets, on all cores, with so many moves for each job.
// No plan gets worse. Each pass should have a seed of its own, which moves the windows.
func Improve(ctx context.Context, sets []Set, moves float64, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	var windows []window
	for i := range sets {
		windows = append(windows, sets[i].cut(random)...)
	}
	_ = parallel.Each(len(windows), func(i int) error { // No job fails.
		if w := &windows[i]; w.Cost() > 0 && ctx.Err() == nil {
			w.anneal(ctx, int(moves*float64(len(w.Jobs))))
		}
		return nil
	})
	for i := range windows {
		for k, at := range windows[i].Plan {
			windows[i].whole.Plan[windows[i].index[k]] = at
		}
	}
}

func (s *Set) cut(random *rand.Rand) (windows []window) {
	starts := s.starts()
	order := orderBy(starts)
	size := windowJobs << random.IntN(3)
	count := len(order)
	if count > size {
		count = 1 + random.IntN(size)
	}
	var crossing []int
	for ; len(order) > 0; order, count = order[count:], size {
		count = min(count, len(order))
		from, until := starts[order[0]], timeline.Forever
		if len(windows) == 0 {
			from = 0
		}
		if count < len(order) {
			until = starts[order[count]]
		}
		crossing = slices.DeleteFunc(crossing, func(i int) bool { return starts[i]+s.Jobs[i].Length <= from })
		w := window{Set: Set{Hosts: s.Hosts}, whole: s, seed: random.Uint64()}
		for _, i := range order[:count] {
			j := s.Jobs[i]
			j.Release, j.Latest = max(j.Release, from), min(j.Latest, until-j.Length)
			if starts[i] <= j.Latest {
				w.Jobs, w.Plan, w.index = append(w.Jobs, j), append(w.Plan, s.Plan[i]), append(w.index, i)
			} else if s.Plan[i].Host != cluster.NoHost {
				crossing = append(crossing, i)
			}
		}
		if len(w.Jobs) > 0 {
			w.fixed = slices.Clone(crossing)
		}
		windows = append(windows, w)
	}
	return windows
}
