package schedule_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/workload"
)

// offlineCase draws jobs whose times are whole multiples of 3 s, on hosts of 4 and 3 cores.
func offlineCase(seed uint64, jobs, span int) *schedule.Problem {
	r := rand.New(rand.NewPCG(seed, 7))
	ticks := func(n int) time.Duration { return time.Duration(n) * 3 * time.Second }
	size := func(cpu, memory int) cluster.Resources {
		return cluster.Resources{cluster.CPU: int64(cpu) * cluster.Core, cluster.Memory: int64(memory) << 30}
	}
	p := &schedule.Problem{Goal: []schedule.Goal{schedule.Slowdown, schedule.Deadlines}[seed%2], Bounded: seed%3 == 0}
	for h := range 1 + int(seed/2%2) {
		p.Hosts = append(p.Hosts, cluster.Host{ID: fmt.Sprint("h", h), Size: size(4-h, 4+h)})
	}
	for i := range jobs {
		j := workload.Job{ID: fmt.Sprint(i), Submit: ticks(r.IntN(span)), Runtime: ticks(1 + r.IntN(6)), Size: size(1+r.IntN(4), 1+r.IntN(5))}
		if j.Expected = ticks(r.IntN(6)); r.IntN(6) > 0 {
			j.Deadline = j.Submit + j.Runtime + ticks(r.IntN(6)) - time.Second*time.Duration(r.IntN(2))
		}
		p.Jobs = append(p.Jobs, j)
	}
	return p
}

// leastLoss tries every host and every start on the grid of 3 s, with no timeline.
func leastLoss(p *schedule.Problem) float64 {
	const tick, ticks = 3 * time.Second, 48
	jobs := slices.DeleteFunc(slices.Clone(p.Jobs), func(j workload.Job) bool {
		return !slices.ContainsFunc(p.Hosts, func(h cluster.Host) bool { return j.Size.Within(h.Size) })
	})
	used, best := make([][ticks]cluster.Resources, len(p.Hosts)), math.Inf(1)
	var try func(n int, excess float64)
	try = func(n int, excess float64) {
		if excess >= best || n == len(jobs) {
			best = min(best, excess)
			return
		}
		j := jobs[n]
		for end := j.Submit + j.Runtime; end <= ticks*tick; end += tick {
			divisor := j.Runtime
			if p.Bounded {
				divisor = max(divisor, schedule.ShortestRun)
			}
			cost := max(float64(end-j.Submit)/float64(divisor)-1, 0)
			if p.Goal == schedule.Deadlines {
				if cost = 0; end > j.Deadline {
					// A job with no deadline can always run after the others.
					try(n+1, excess+float64(min(j.Deadline, 1)))
					return
				}
			}
			for h := range used {
				cells, fits := used[h][(end-j.Runtime)/tick:end/tick], true
				for c := range cells {
					cells[c] = cells[c].Add(j.Size)
					fits = fits && cells[c].Within(p.Hosts[h].Size)
				}
				if fits {
					try(n+1, excess+cost)
				}
				for c := range cells {
					cells[c] = cells[c].Sub(j.Size)
				}
			}
		}
	}
	try(0, 0)
	if p.Goal == schedule.Deadlines {
		return best / float64(len(p.Jobs))
	}
	return 1 + best/float64(len(jobs))
}

func mustOffline(ctx context.Context, t *testing.T, p *schedule.Problem, options schedule.OfflineOptions) schedule.Timetable {
	t.Helper()
	table, err := schedule.Offline(ctx, p, options)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestOfflineAgreesWithBruteForce(t *testing.T) {
	cases := testenv.Scaled(120)
	proved := 0
	for seed := range uint64(cases) {
		p := offlineCase(seed, 5, 5)
		want, table := leastLoss(p), mustOffline(t.Context(), t, p, schedule.OfflineOptions{Effort: 0.3})
		if got := p.Loss(&table.Result); math.Abs(got-want) > 1e-9 || table.Bound > want+1e-9 {
			t.Errorf("seed %d: loss %v and bound %v, where the least is %v", seed, got, table.Bound, want)
		}
		if table.Optimal {
			proved++
		}
		// The bound must also hold when it starts from a poor plan.
		if poor := mustOffline(t.Context(), t, p, schedule.OfflineOptions{Effort: 1e-9}); poor.Bound > want+1e-6 {
			t.Errorf("seed %d: with no search the bound is %v, above %v", seed, poor.Bound, want)
		}
	}
	if proved < cases/4 {
		t.Errorf("only %d of %d were proved optimal", proved, cases)
	}
}

func TestOfflineBeatsBaselinesInWindowsOnAnyCores(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range testenv.Scaled[uint64](4) {
		p, options := offlineCase(seed, 600, 2000/int(1+seed/2)), schedule.OfflineOptions{Effort: 0.02, Seed: seed}
		runtime.GOMAXPROCS(4)
		table, stopped := mustOffline(t.Context(), t, p, options), mustOffline(cancelled, t, p, options)
		runtime.GOMAXPROCS(1)
		if !reflect.DeepEqual(table, mustOffline(t.Context(), t, p, options)) {
			t.Errorf("seed %d: the timetable depends on the cores", seed)
		}
		for _, name := range []string{"sjf", "edf"} {
			policy, _ := schedule.New(name, 0)
			base, err := schedule.Run(t.Context(), p, policy)
			if err != nil || p.Loss(&table.Result) >= p.Loss(&base) || p.Loss(&stopped.Result) > p.Loss(&base) || stopped.Optimal {
				t.Errorf("seed %d: %v, or %v when cancelled, against %v for %s (%v)", seed, p.Loss(&table.Result), p.Loss(&stopped.Result), p.Loss(&base), name, err)
			}
		}
	}
}

func TestOfflineRefusals(t *testing.T) {
	p := offlineCase(0, 5, 5)
	if _, err := schedule.Offline(t.Context(), p, schedule.OfflineOptions{Effort: math.NaN()}); err == nil {
		t.Error("an effort of NaN was accepted")
	}
	p.MaxWait = time.Hour
	if _, err := schedule.Offline(t.Context(), p, schedule.OfflineOptions{}); err == nil || !strings.Contains(err.Error(), "cannot limit waits") {
		t.Errorf("a longest wait gave %v", err)
	}
}
