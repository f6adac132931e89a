package sim_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

type tasks = []workload.Task

func oneVM(cores int64, sharing sim.Sharing, work tasks) sim.Config {
	v := vm("v", cores, gib)
	v.Sharing = sharing
	return sim.Config{Hosts: hosts(1, 4, 4*gib), VMs: []sim.VM{v}, Tasks: work}
}

func TestSharingGivesExactFinishes(t *testing.T) {
	mixed := tasks{task(0, 10000, 1), task(0, 10000, 2), task(0, 20000, 1)}
	use := func(u workload.Utilisation) workload.Detail { return workload.Detail{CPU: u} }
	for _, c := range []struct {
		name    string
		cores   int64
		sharing sim.Sharing
		tasks   tasks
		want    []float64
	}{
		{"equal tasks halve a core", 1, sim.TimeShared, tasks{task(0, 10000, 1), task(0, 10000, 1)}, []float64{20, 20}},
		{"the survivor speeds up", 1, sim.TimeShared, tasks{task(0, 10000, 1), task(0, 20000, 1)}, []float64{20, 30}},
		{"an arrival does not slow the past", 1, sim.TimeShared, tasks{task(0, 10000, 1), task(5, 10000, 1)}, []float64{15, 20}},
		{"nor does a late one", 1, sim.TimeShared, tasks{task(0, 100000, 1), task(90, 100000, 1)}, []float64{110, 200}},
		{"unsorted input", 1, sim.TimeShared, tasks{task(5, 10000, 1), task(0, 10000, 1)}, []float64{20, 15}},
		{"length is per core", 2, sim.TimeShared, tasks{task(0, 10000, 4)}, []float64{20}},
		{"no length", 1, sim.TimeShared, tasks{task(3, 0, 1), task(0, 0, 1)}, []float64{3, 0}},
		{"a queue loses no time", 1, sim.SpaceShared, tasks{task(0, 10000, 1), task(0, 10000, 1), task(0, 10000, 1)}, []float64{10, 20, 30}},
		{"whole-VM tasks queue", 4, sim.SpaceShared, tasks{task(0, 10000, 4), task(0, 10000, 4)}, []float64{10, 20}},
		{"two cores", 2, sim.SpaceShared, tasks{task(0, 10000, 1), task(0, 20000, 1), task(0, 10000, 1), task(0, 5000, 1)}, []float64{10, 20, 20, 25}},
		{"first that fits", 2, sim.SpaceShared, mixed, []float64{10, 30, 20}},
		{"strict order", 2, sim.StrictOrder, mixed, []float64{10, 20, 40}},
		{"finishes come before arrivals", 2, sim.SpaceShared, tasks{task(0, 10000, 1), task(1, 10000, 2), task(10, 10000, 1)}, []float64{10, 20, 30}},
		{"half use", 1, sim.TimeShared, tasks{with(task(0, 10000, 1), use(workload.Constant(0.5)))}, []float64{20}},
		{"half use beside full", 1, sim.TimeShared, tasks{with(task(0, 10000, 1), use(workload.Constant(0.5))), task(0, 10000, 1)}, []float64{25, 15}},
		{"ramp", 1, sim.TimeShared, tasks{with(task(0, 60000, 1), use(workload.Ramp{From: 0, To: 1, Over: 100 * time.Second}))}, []float64{110}},
		{"trace with a pause", 1, sim.TimeShared, tasks{with(task(2, 10000, 1), use(workload.Trace{Shares: []float64{0.5, 0, 1}, Every: 10 * time.Second}))}, []float64{27}},
	} {
		t.Run(c.name, func(t *testing.T) { wantFinishes(t, run(t, oneVM(c.cores, c.sharing, c.tasks)), c.want...) })
	}
}

func TestRandomUseFollowsItsSeed(t *testing.T) {
	finish := func(seed uint64) float64 {
		use := workload.Random{Low: 0.2, High: 0.8, Every: time.Second}
		config := oneVM(1, sim.TimeShared, tasks{with(task(0, 5e6, 1), workload.Detail{CPU: use})})
		config.Seed = seed
		return run(t, config).Makespan
	}
	first, again, other := finish(1), finish(1), finish(2)
	if first != again || first == other || math.Abs(first-10000) > 12 {
		t.Errorf("seeds 1, 1 and 2 finish at %v, %v and %v; want the first two equal and all near 10000", first, again, other)
	}
}

func TestEveryTaskEndsInANamedOutcome(t *testing.T) {
	leaves, late := vm("leaves", 2, gib), vm("late", 1, gib)
	leaves.Sharing, leaves.Leave, late.Arrive = sim.SpaceShared, seconds(15), seconds(30)
	on := func(id string, t workload.Task) workload.Task { return with(t, workload.Detail{VM: id}) }
	result := run(t, sim.Config{
		Hosts: hosts(1, 4, 4*gib), VMs: []sim.VM{leaves, vm("huge", 1, 3500*cluster.MiB), late},
		Tasks: tasks{
			on("leaves", task(0, 10000, 1)), on("leaves", task(0, 10000, 4)), on("leaves", task(0, 90000, 1)),
			on("leaves", task(20, 1000, 1)), on("huge", task(0, 10000, 1)), on("late", task(0, 10000, 1)),
			with(task(0, 1000, 1), workload.Detail{VM: "late", CPU: workload.Constant(0)}),
		},
	})
	for i, want := range []string{
		"finished ", "rejected it needs more cores", "unfinished its VM left", "rejected its VM had left",
		"rejected its VM found no host", "finished ", "unfinished its use of CPU stays at 0",
	} {
		if got := result.Records.Tasks[i]; !strings.HasPrefix(string(got.Outcome)+" "+got.Reason, want) {
			t.Errorf("task %d is %s (%s), want %s", i, got.Outcome, got.Reason, want)
		}
	}
	near(t, "makespan", result.Makespan, 40)
	if huge := result.Records.VMs[1]; huge.Outcome != sim.Rejected || !strings.Contains(huge.Reason, "3 GiB of memory left") {
		t.Errorf("the VM that does not fit is %+v", huge)
	}
	if result.TasksFinished != 2 || result.TasksRejected != 3 || result.TasksUnfinished != 2 || len(result.Warnings) != 3 {
		t.Errorf("counts and warnings are off: %+v", result)
	}
}

func TestRunEndsWhenOnlyRoundsAreLeft(t *testing.T) {
	config := oneVM(1, sim.TimeShared, tasks{with(task(0, 1000, 1), workload.Detail{CPU: workload.Constant(0)})})
	config.Policy = script{}
	if result := run(t, config); result.TasksUnfinished != 1 || result.Duration > 2*86400 {
		t.Errorf("%d unfinished after %v s", result.TasksUnfinished, result.Duration)
	}
}

func TestDurationCutsAndExtendsARun(t *testing.T) {
	config := oneVM(1, sim.SpaceShared, tasks{task(0, 10000, 1), task(0, 10000, 1)})
	config.Duration = seconds(10)
	if result := run(t, config); result.TasksFinished != 1 || result.TasksUnfinished != 1 {
		t.Errorf("at 10 s: %+v", result)
	}
	config.Duration = seconds(100)
	near(t, "joules", joules(run(t, config)), 20*125+80*100)
}

func TestBadConfigsAreInputErrors(t *testing.T) {
	for want, spoil := range map[string]func(*sim.Config){
		"no hosts":       func(c *sim.Config) { c.Hosts = nil },
		"length":         func(c *sim.Config) { c.Tasks[0].Length = math.NaN() },
		"100 years":      func(c *sim.Config) { c.Tasks[0].Length = 1e25 },
		`the id "other"`: func(c *sim.Config) { c.Tasks[0].Detail = &workload.Detail{VM: "other"} },
		"level of use":   func(c *sim.Config) { c.Tasks[0].Detail = &workload.Detail{CPU: workload.Constant(2)} },
		"no VM to run":   func(c *sim.Config) { c.VMs = nil },
		"used twice":     func(c *sim.Config) { c.VMs = append(c.VMs, c.VMs[0]) },
		"rounds":         func(c *sim.Config) { c.Policy, c.Interval, c.Duration = script{}, 1, time.Hour },
	} {
		config := oneVM(1, sim.TimeShared, tasks{task(0, 1000, 1)})
		spoil(&config)
		if _, err := sim.Run(t.Context(), config); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an input error about %s", err, want)
		}
	}
}

// mixedTasks is the workload on which SimGrid and a separate event-by-event
// computation agree, to the six decimals in TestAgreesWithSimGrid.
func mixedTasks(count int, sharing sim.Sharing) sim.Config {
	config := sim.Config{Hosts: hosts(100, 16, 64*gib), Tasks: make(tasks, count)}
	for i := range 400 {
		config.VMs = append(config.VMs, sim.VM{ID: string(rune('一' + i)), Size: size(4, 8*gib), Sharing: sharing})
	}
	state, submit := uint64(42), time.Duration(0)
	draw := func(n uint64) uint64 {
		state = state*6364136223846793005 + 1442695040888963407
		return state >> 33 % n
	}
	for i := range config.Tasks {
		submit += time.Duration(draw(340)) * time.Millisecond
		config.Tasks[i] = workload.Task{Submit: submit, Length: float64(10000 + draw(180001))}
		config.Tasks[i].Cores = []int{1, 1, 1, 1, 1, 2, 2, 2, 4, 4}[draw(10)]
	}
	return config
}

func TestAgreesWithSimGrid(t *testing.T) {
	for count, answers := range map[int][3][2]float64{
		10_000:    {{2299.832196, 135.417686}, {2461.490, 155.987639}, {2740.794, 169.217127}},
		100_000:   {{17286.907929, 136.852782}, {17614.328, 174.196850}, {17897.772, 202.953878}},
		1_000_000: {{169793.419305, 138.137267}, {170038.166, 179.441461}, {170514.033, 213.359913}},
	} {
		for sharing, want := range answers {
			result, err := sim.Run(t.Context(), mixedTasks(count, sim.Sharing(sharing)))
			if err != nil || math.Abs(result.Makespan-want[0]) > 1e-6 || math.Abs(result.MeanFlow-want[1]) > 1e-6 {
				t.Errorf("%d tasks, sharing %d: makespan %f and mean flow %f (%v), want %f", count, sharing, result.Makespan, result.MeanFlow, err, want)
			}
		}
	}
}

func TestAgreesWithQueueingTheory(t *testing.T) {
	const load, count = 0.6, 300_000
	// erlang is the mean flow time of M/M/c with a mean service time of 1.
	erlang := func(c int64) float64 {
		blocked := 1.0
		for k := 1.0; k <= float64(c); k++ {
			blocked = load * float64(c) * blocked / (k + load*float64(c)*blocked)
		}
		return 1 + blocked/(1-load*(1-blocked))/(float64(c)*(1-load))
	}
	near(t, "M/M/1", erlang(1), 1/(1-load))
	for _, cores := range []int64{1, 4} {
		rng, work, now := rand.New(rand.NewPCG(1, 2)), make(tasks, count), 0.0
		for i := range work {
			now += rng.ExpFloat64() / (load * float64(cores))
			work[i] = workload.Task{Submit: seconds(now), Length: 1000 * rng.ExpFloat64(), Cores: 1}
		}
		// With exponential service, processor sharing has the same mean as a queue.
		for _, sharing := range []sim.Sharing{sim.TimeShared, sim.SpaceShared} {
			if got, want := run(t, oneVM(cores, sharing, work)).MeanFlow, erlang(cores); math.Abs(got/want-1) > 0.005 {
				t.Errorf("M/M/%d, sharing %d: mean flow %.4f, want %.4f", cores, sharing, got, want)
			}
		}
	}
}

func BenchmarkMillionTasks(b *testing.B) {
	for name, sharing := range map[string]sim.Sharing{"time": sim.TimeShared, "space": sim.SpaceShared} {
		b.Run(name, func(b *testing.B) {
			config := mixedTasks(1_000_000, sharing)
			for b.Loop() {
				if _, err := sim.Run(b.Context(), config); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
