package schedule

import (
	"cmp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// row is a job whose times are in seconds.
type row struct {
	user                       string
	submit, runtime, requested time.Duration
	cores                      int64
}

func poolOf(cores int64, rows ...row) *Problem {
	p := &Problem{Hosts: []cluster.Host{{ID: "pool", Size: cluster.Resources{cores * cluster.Core}}}}
	for i, r := range rows {
		p.Jobs = append(p.Jobs, workload.Job{
			ID: strconv.Itoa(i), User: r.user, Submit: r.submit * time.Second, Runtime: r.runtime * time.Second, Expected: r.requested * time.Second,
			Size: cluster.Resources{r.cores * cluster.Core},
		})
	}
	return p
}

func wantStarts(t *testing.T, p *Problem, spec string, want ...float64) {
	t.Helper()
	var got []float64
	for _, end := range runSpec(t, p, spec).Ends {
		got = append(got, end.Start.Seconds())
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s starts them at %v, want %v", spec, got, want)
	}
}

func TestEasyPlusBackfillsByPredictions(t *testing.T) {
	// Ann's first jobs predict 15 s for her third, which then fits before the wide job and goes before Bob's.
	p := poolOf(4, row{"ann", 0, 10, 900, 1}, row{"ann", 0, 20, 900, 1}, row{"bob", 100, 100, 100, 3}, row{"bob", 101, 50, 50, 4},
		row{"bob", 102, 30, 30, 1}, row{"ann", 102, 12, 900, 1})
	wantStarts(t, p, "easy", 0, 0, 100, 200, 102, 250)
	wantStarts(t, p, "easy++", 0, 0, 100, 200, 114, 102)

	// Her third job is predicted to end at 115, which leaves no time for Bob's. Once it has outlived that, there is until 1000.
	p = poolOf(4, row{"ann", 0, 10, 900, 1}, row{"ann", 0, 20, 900, 1}, row{"ann", 100, 500, 900, 3}, row{"bob", 101, 50, 50, 4},
		row{"bob", 102, 30, 30, 1}, row{"bob", 120, 40, 40, 1})
	wantStarts(t, p, "easy++", 0, 0, 100, 600, 120, 150)
}

func TestConservativeDelaysNoWaitingJob(t *testing.T) {
	// The last job would delay the third, though not the second.
	p := poolOf(4, row{"", 0, 60, 100, 3}, row{"", 1, 100, 100, 2}, row{"", 2, 100, 100, 4}, row{"", 3, 250, 250, 1})
	wantStarts(t, p, "easy", 0, 60, 253, 3)
	wantStarts(t, p, "conservative", 0, 60, 160, 260)
}

// With exact run times, conservative gives each job in turn the first second at which it fits among the earlier ones.
func TestConservativeAgreesWithAPlainTimetable(t *testing.T) {
	for seed := range uint64(60) {
		p := untidyProblem(seed)
		p.Goal, p.MaxWait = Slowdown, 0
		for i := range p.Jobs {
			p.Jobs[i].Set, p.Jobs[i].Expected = "", 0
		}
		slices.SortStableFunc(p.Jobs, func(a, b workload.Job) int { return cmp.Compare(a.Submit, b.Submit) })
		used := make([][600]cluster.Resources, len(p.Hosts))
		for i, end := range runSpec(t, p, "conservative").Ends {
			if end.Outcome == Rejected {
				continue
			}
			j, try := &p.Jobs[i], int(p.Jobs[i].Submit/time.Second)*len(p.Hosts)
			span := func() []cluster.Resources { return used[try%len(p.Hosts)][try/len(p.Hosts):][:j.Runtime/time.Second] }
			for slices.ContainsFunc(span(), func(u cluster.Resources) bool { return !u.Add(j.Size).Within(p.Hosts[try%len(p.Hosts)].Capacity()) }) {
				try++
			}
			for second, u := range span() {
				span()[second] = u.Add(j.Size)
			}
			if host, start := try%len(p.Hosts), time.Duration(try/len(p.Hosts))*time.Second; end.Host != host || end.Start != start {
				t.Fatalf("seed %d, job %d: got %+v, want host %d at %v", seed, i, end, host, start)
			}
		}
	}
}

// keptPromises is conservative, and notes the first start that each job is given.
type keptPromises struct {
	conservative
	first map[int]time.Duration
}

func (p *keptPromises) Choose(s *State) (Action, error) {
	a, err := p.conservative.Choose(s)
	for _, b := range p.plan {
		if _, made := p.first[b.Index]; !made {
			p.first[b.Index] = b.start
		}
	}
	return a, err
}

func TestConservativeKeepsItsPromisesWhenJobsEndEarly(t *testing.T) {
	earlier := 0
	for seed := range uint64(100) {
		p := untidyProblem(seed)
		p.Goal, p.MaxWait = Slowdown, 0
		for i := range p.Jobs {
			p.Jobs[i].Expected += p.Jobs[i].Runtime
		}
		policy := &keptPromises{conservative{depth: 3 + int(seed)}, map[int]time.Duration{}}
		ends := sure(Run(t.Context(), p, policy)).Ends
		for job, at := range policy.first {
			if ends[job].Start > at {
				t.Fatalf("seed %d: job %d is promised %v, and starts at %v", seed, job, at, ends[job].Start)
			} else if ends[job].Start < at {
				earlier++
			}
		}
	}
	if earlier == 0 {
		t.Error("no job moved up")
	}
}
