package schedule

import (
	"cmp"
	"math/rand/v2"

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
		return lottery{rand.New(rand.NewPCG(seed, 0))}, nil
	})
	add(fifo, "fcfs", "strictly in order of arrival", registry.Textbook)
	add(fifo, "fifo", "another name for fcfs", registry.Textbook)
	add(easy, "easy", "the oldest job holds a reservation, and others fill in around it", `Lifka, "The ANL/IBM SP Scheduling System", 1995`)
	r.Add(Description{Name: "easy++", Summary: "easy with run times predicted from each user's last two jobs, and the shortest filling in first",
		Source: `Tsafrir, Etsion and Feitelson, "Backfilling Using System-Generated Predictions Rather than User Runtime Estimates", 2007`},
		func(registry.Values, uint64) (Policy, error) { return new(easyPlus), nil })
	r.Add(Description{Name: "conservative", Summary: "every job holds a reservation, and none may be delayed",
		Source: `Mu'alem and Feitelson, "Utilization, Predictability, Workloads, and User Runtime Estimates in Scheduling the IBM SP2 with Backfilling", 2001`, //nolint:misspell // It is a title.
		// The default is that of Slurm's bf_max_job_test.
		Settings: []registry.Setting{{Name: "depth", Kind: registry.Integer, Default: "500", Min: 1, Max: 1e9, Help: "the most jobs that hold a reservation; later ones wait for a turn"}}},
		func(v registry.Values, _ uint64) (Policy, error) { return &conservative{depth: v.Int("depth")}, nil })
	addRanked[wfp3](r, Description{Name: "wfp3", Summary: "large jobs that have waited long for their length first",
		Source: `Tang, Lan, Desai and Buettner, "Fault-Aware, Utility-Based Job Scheduling on Blue Gene/P Systems", 2009`})
	addRanked[f1](r, Description{Name: "f1", Summary: "small, short and old jobs first, by a fitted formula",
		Source: `Carastan-Santos and de Camargo, "Obtaining Dynamic Scheduling Policies with Simulation and Machine Learning", 2017`})
}

// lottery draws from the whole list of the jobs that fit, so it is no [searcher].
type lottery struct{ *rand.Rand }

func (l lottery) Choose(s *State) (Action, error) { return s.Startable[l.IntN(len(s.Startable))], nil }

// rule is a policy that keeps nothing and cannot fail.
type rule func(*State) Action

func (r rule) Choose(s *State) (Action, error) { return r(s), nil }

func (rule) searches() {}

func firstFit(s *State) Action { return s.Startable[0] }

func sjf(s *State) Action { return s.find(search{rank: byLength}) }

func ljf(s *State) Action {
	return s.find(search{rank: func(_, most *WaitingJob, _ int) float64 { return -float64(most.Expected) }})
}

func edf(s *State) Action {
	return s.find(search{rank: func(least, _ *WaitingJob, _ int) float64 { return float64(cmp.Or(least.Deadline, noDeadline)) }})
}

func packer(s *State) Action {
	return s.find(search{rank: func(least, most *WaitingJob, host int) float64 { return -alignment(s, least, most, host) }})
}

// alignment is the dot product of a job's size and what its host has free, in cores
// and GiB, so that whole sizes tie exactly. For several jobs it is an upper bound.
func alignment(s *State, least, most *WaitingJob, host int) (sum float64) {
	free := &s.Rooms[host].Free
	if least != most && (least.Size != most.Size || s.reserves(host, nil)) {
		free = &s.Free // They may go to other hosts.
	}
	for r, unit := range [...]float64{cluster.CPU: float64(cluster.Core), cluster.Memory: float64(cluster.GiB), cluster.Storage: float64(cluster.GiB)} {
		// A host that does not track a resource has more of it free than all the others together.
		if free[r] <= s.Capacity[r] {
			sum += float64(float64(most.Size[r]) / unit * (float64(free[r]) / unit))
		}
	}
	return sum
}

func tetris(s *State) Action {
	packed, shortest := packer(s), s.Waiting[sjf(s).Job].Expected
	largest := alignment(s, &s.Waiting[packed.Job], &s.Waiting[packed.Job], packed.Host)
	return s.find(search{rank: func(least, most *WaitingJob, host int) float64 {
		return -(alignment(s, least, most, host)/cmp.Or(largest, 1) + float64(shortest)/float64(least.Expected))
	}})
}
