package schedule

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/plugin/registry"
)

func addBaselines(r *registry.Registry[Policy]) {
	add := func(policy rule, name, summary, source string) {
		r.Add(Description{Name: name, Summary: summary, Source: source},
			func(registry.Values, uint64) (Policy, error) { return policy, nil })
	}
	const deepRM = `Mao, Alizadeh, Menache and Kandula, "Resource Management with Deep Reinforcement Learning", 2016`
	add(firstFit, "first-fit", "the oldest job that fits", registry.Textbook)
	add(sjf, "sjf", "the shortest job that fits", registry.Textbook)
	add(ljf, "ljf", "the longest job that fits", registry.Textbook)
	add(edf, "edf", "the job with the earliest deadline that fits", registry.Textbook)
	add(packer, "packer", "the job whose size best matches what is free", deepRM)
	add(tetris, "tetris", "packer and sjf, with equal weight",
		`Grandl, Ananthanarayanan, Kandula, Rao and Akella, "Multi-Resource Packing for Cluster Schedulers", 2014`)
	r.Add(Description{Name: "random", Source: registry.Textbook, Summary: "any job that fits"}, func(_ registry.Values, seed uint64) (Policy, error) {
		random := rand.New(rand.NewPCG(seed, 0))
		return rule(func(s *State) Action { return s.Startable[random.IntN(len(s.Startable))] }), nil
	})
	add(fifo, "fcfs", "strictly in order of arrival", registry.Textbook)
	add(fifo, "fifo", "another name for fcfs", registry.Textbook)
	add(easy, "easy", "the oldest job holds a reservation, and others fill in around it", `Lifka, "The ANL/IBM SP Scheduling System", 1995`)
	addRanked(r, wfp3, Description{Name: "wfp3", Summary: "large jobs that have waited long for their length first",
		Source: `Tang, Lan, Desai and Buettner, "Fault-Aware, Utility-Based Job Scheduling on Blue Gene/P Systems", 2009`})
	addRanked(r, f1, Description{Name: "f1", Summary: "small, short and old jobs first, by a fitted formula",
		Source: `Carastan-Santos and de Camargo, "Obtaining Dynamic Scheduling Policies with Simulation and Machine Learning", 2017`})
}

// least returns the startable job with the lowest key, and of those the oldest.
func least[K cmp.Ordered](s *State, key func(a Action, j *WaitingJob) K) Action {
	best := s.Startable[0]
	lowest := key(best, &s.Waiting[best.Job])
	for _, a := range s.Startable[1:] {
		if k := key(a, &s.Waiting[a.Job]); k < lowest {
			best, lowest = a, k
		}
	}
	return best
}

// rule is a policy that keeps nothing and cannot fail.
type rule func(*State) Action

func (r rule) Choose(s *State) (Action, error) { return r(s), nil }

func firstFit(s *State) Action { return s.Startable[0] }

func sjf(s *State) Action {
	return least(s, func(_ Action, j *WaitingJob) time.Duration { return j.Expected })
}

func ljf(s *State) Action {
	return least(s, func(_ Action, j *WaitingJob) time.Duration { return -j.Expected })
}

func edf(s *State) Action {
	return least(s, func(_ Action, j *WaitingJob) time.Duration { return cmp.Or(j.Deadline, horizon+1) })
}

func packer(s *State) Action {
	return least(s, func(a Action, _ *WaitingJob) float64 { return -alignment(s, a) })
}

// alignment is the dot product of a job's size and what its host has free, in cores
// and GiB, so that whole sizes tie exactly.
func alignment(s *State, a Action) (sum float64) {
	for r, unit := range [...]float64{cluster.CPU: float64(cluster.Core), cluster.Memory: float64(cluster.GiB), cluster.Storage: float64(cluster.GiB)} {
		// A host that does not track a resource has more of it free than all the others together.
		if free := s.Rooms[a.Host].Free[r]; free <= s.Capacity[r] {
			sum += float64(float64(s.Waiting[a.Job].Size[r]) / unit * (float64(free) / unit))
		}
	}
	return sum
}

func tetris(s *State) Action {
	largest, shortest := 0.0, horizon
	for _, a := range s.Startable {
		largest, shortest = max(largest, alignment(s, a)), min(shortest, s.Waiting[a.Job].Expected)
	}
	return least(s, func(a Action, j *WaitingJob) float64 {
		return -(alignment(s, a)/cmp.Or(largest, 1) + float64(shortest)/float64(j.Expected))
	})
}
