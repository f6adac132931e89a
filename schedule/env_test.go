package schedule

import (
	"cmp"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// untidyProblem has hosts of unequal size, jobs that overrun or fit nowhere, and two sets mixed together.
func untidyProblem(seed uint64) *Problem {
	rng := rand.New(rand.NewPCG(seed, 1))
	seconds := func(from, to int) time.Duration { return time.Duration(from+rng.IntN(to-from+1)) * time.Second }
	size := func(from, to int64) cluster.Resources {
		return cluster.Resources{(from + rng.Int64N(to-from+1)) * cluster.Core, (from + rng.Int64N(to-from+1)) * cluster.GiB}
	}
	p := &Problem{Goal: []Goal{Slowdown, Deadlines}[rng.IntN(2)], MaxWait: seconds(1, 12) * time.Duration(rng.IntN(2))}
	for h := range 1 + rng.IntN(3) {
		p.Hosts = append(p.Hosts, cluster.Host{ID: strconv.Itoa(h), Size: size(5, 9)})
	}
	for i := range 60 {
		j := workload.Job{ID: strconv.Itoa(i), Set: strconv.Itoa(rng.IntN(2)), Submit: seconds(0, 30), Runtime: seconds(1, 8), Expected: seconds(0, 8), Size: size(1, 7)}
		if j.Size[cluster.Storage] = cluster.GiB; rng.IntN(4) > 0 {
			j.Deadline = j.Submit + seconds(1, 25)
		}
		p.Jobs = append(p.Jobs, j)
	}
	return p
}

// plainRun is a second simulator: it visits every second, and keeps nothing but the ends.
type plainRun struct {
	*Problem
	ends    []End
	now     time.Duration
	set     string
	waiting []int
}

type plainHold struct {
	job, host int
	at        time.Duration
}

func (r *plainRun) expected(i int) time.Duration {
	return cmp.Or(r.Jobs[i].Expected, r.Jobs[i].Runtime)
}

// room is what a host has free now or, if promised, is expected to have at a time.
func (r *plainRun) room(host int, at time.Duration, promised bool) cluster.Resources {
	free := r.Hosts[host].Capacity()
	for i, end := range r.ends {
		if r.Jobs[i].Set == r.set && end.Host == host && end.Finish > r.now && (!promised || end.Start+r.expected(i) > at) {
			free = free.Sub(r.Jobs[i].Size)
		}
	}
	return free
}

func (r *plainRun) hold(job int) *plainHold {
	for at := r.now; ; at += time.Second {
		for host := range r.Hosts {
			if r.Jobs[job].Size.Within(r.room(host, at, true)) {
				return &plainHold{job, host, at}
			}
		}
	}
}

func (r *plainRun) tryStart(job int, h *plainHold) bool {
	j := &r.Jobs[job]
	for host := range r.Hosts {
		delays := h != nil && host == h.host && r.now+r.expected(job) > h.at && !j.Size.Add(r.Jobs[h.job].Size).Within(r.room(host, h.at, true))
		if !delays && j.Size.Within(r.room(host, r.now, false)) {
			r.ends[job] = End{Outcome: map[bool]Outcome{true: Scheduled, false: Postponed}[r.now == j.Submit], Host: host, Start: r.now, Finish: r.now + j.Runtime}
			r.waiting = slices.DeleteFunc(r.waiting, func(i int) bool { return i == job })
			return true
		}
	}
	return false
}

// startOne plays first-fit, sjf or easy.
func (r *plainRun) startOne(policy string) bool {
	if len(r.waiting) == 0 {
		return false
	}
	var h *plainHold
	if oldest := r.waiting[0]; policy == "easy" || r.MaxWait > 0 && r.now-r.Jobs[oldest].Submit >= r.MaxWait {
		if r.tryStart(oldest, nil) {
			return true
		}
		h = r.hold(oldest)
	}
	order := slices.Clone(r.waiting)
	if policy == "sjf" {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(r.expected(a), r.expected(b)) })
	}
	return slices.ContainsFunc(order, func(i int) bool { return r.tryStart(i, h) })
}

// arrive queues this second's jobs, and reports whether anything happens in it.
func (r *plainRun) arrive() bool {
	happens := r.MaxWait > 0 && len(r.waiting) > 0 && r.Jobs[r.waiting[0]].Submit+r.MaxWait == r.now
	for i, j := range r.Jobs {
		if j.Set != r.set {
			continue
		}
		happens = happens || j.Submit == r.now || r.now > 0 && r.ends[i].Finish == r.now
		if j.Submit != r.now {
			continue
		}
		if slices.ContainsFunc(r.Hosts, func(h cluster.Host) bool { return j.Size.Within(h.Capacity()) }) {
			r.waiting = append(r.waiting, i)
		} else {
			r.ends[i] = End{Outcome: Rejected, Host: cluster.NoHost}
		}
	}
	return happens
}

func plainEnds(p *Problem, policy string) []End {
	r := plainRun{Problem: p, ends: make([]End, len(p.Jobs))}
	for _, r.set = range []string{"0", "1"} {
		for r.now = 0; r.now <= 30*time.Second || len(r.waiting) > 0; r.now += time.Second {
			if !r.arrive() {
				continue
			}
			r.waiting = slices.DeleteFunc(r.waiting, func(i int) bool {
				late := p.Goal == Deadlines && p.Jobs[i].Deadline > 0 && r.now+r.expected(i) > p.Jobs[i].Deadline
				if late {
					r.ends[i] = End{Outcome: Missed, Host: cluster.NoHost}
				}
				return late
			})
			for started := true; started; {
				started = r.startOne(policy)
			}
		}
	}
	return r.ends
}

func runSpec(t testing.TB, p *Problem, spec string) Result {
	t.Helper()
	policy, err := New(spec, 1)
	if err != nil {
		t.Fatal(err)
	}
	result, err := Run(t.Context(), p, policy)
	if err != nil {
		t.Fatal(spec, err)
	}
	return result
}

func TestEnvAgreesWithAPlainSimulator(t *testing.T) {
	seen := map[Outcome]bool{}
	for seed := range uint64(200) {
		p := untidyProblem(seed)
		for _, policy := range []string{"first-fit", "sjf", "easy"} {
			want := plainEnds(p, policy)
			for i, end := range runSpec(t, p, policy).Ends {
				if (end.Reason != "") != (end.Host == cluster.NoHost) {
					t.Fatalf("seed %d: only a job that never ran has a reason: %+v", seed, end)
				}
				if end.Reason, seen[end.Outcome] = "", true; !reflect.DeepEqual(end, want[i]) {
					t.Fatalf("seed %d, %s, job %d: got %+v, want %+v", seed, policy, i, end, want[i])
				}
			}
		}
	}
	if len(seen) != 4 {
		t.Errorf("the cases reach only %v", seen)
	}
}

func TestRewardsAddUpForAnAgentThatDithers(t *testing.T) {
	for seed := range uint64(200) {
		p, rng, total := untidyProblem(seed), rand.New(rand.NewPCG(seed, 2)), 0.0
		e, err := NewEnv(p)
		if err != nil {
			t.Fatal(err)
		}
		for set := range e.Sets() {
			for s := e.Reset(set); s != nil; {
				action, reward := Wait(), 0.0
				if rng.IntN(2) == 0 {
					action = s.Startable[rng.IntN(len(s.Startable))]
				}
				if s, reward, err = e.Step(action); err != nil {
					t.Fatal(err)
				}
				total += reward
			}
		}
		r, err := e.Result()
		want := r.MeanSlowdown * float64(r.Scheduled+r.Postponed)
		if p.Goal == Deadlines {
			want = float64(r.Missed + r.Late)
		}
		if err != nil || math.Abs(total+want) > 1e-6 || r.Scheduled+r.Postponed+r.Missed+r.Rejected != len(p.Jobs) {
			t.Fatalf("seed %d: rewards %v, want %v; %v", seed, total, -want, err)
		}
	}
}

func TestFiguresOfAQueueWorkedByHand(t *testing.T) {
	core := cluster.Resources{cluster.Core}
	p := &Problem{Hosts: []cluster.Host{{ID: "pool", Size: core.Add(core)}}, Jobs: []workload.Job{
		{ID: "wide", Runtime: 20 * time.Second, Size: core.Add(core)},
		{ID: "late", Runtime: 5 * time.Second, Deadline: 24 * time.Second, Size: core},
	}}
	r := runSpec(t, p, "first-fit")
	got := [...]float64{r.MeanSlowdown, r.MeanBoundedSlowdown, r.MeanCompletion, r.MeanWait, r.Wait95, r.LongestWait, r.MissedShare, r.Utilisation}
	if want := [...]float64{3, 1.75, 22.5, 10, 20, 20, 0.5, 0.9}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}

	e, _ := NewEnv(p)
	e.Reset(0)
	for _, action := range []Action{{2, 0}, {0, 1}, {0, -1}} {
		if s, _, err := e.Step(action); err == nil || len(s.Waiting) != 2 {
			t.Errorf("%v was taken", action)
		}
	}
}

func TestEveryBaselineEndsEveryJob(t *testing.T) {
	for seed := range uint64(30) {
		p := untidyProblem(seed)
		for _, spec := range []string{"ljf", "edf", "packer", "tetris", "random", "fifo", "wfp3", "f1", "f1:backfill=no", "easy++", "conservative", "conservative:depth=2"} {
			r := runSpec(t, p, spec)
			if r.Scheduled+r.Postponed+r.Missed+r.Rejected != len(p.Jobs) || !reflect.DeepEqual(r.Ends, runSpec(t, p, spec).Ends) {
				t.Fatalf("seed %d: %s loses a job, or does not repeat itself", seed, spec)
			}
		}
	}
}
