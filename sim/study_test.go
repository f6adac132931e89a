package sim_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

func TestTheBillFollowsTheTariffExactly(t *testing.T) {
	// 200 W for 90 minutes, and then 100 W.
	config := oneVM(4, sim.TimeShared, tasks{task(0, 5400e3, 4)})
	config.Duration = 3 * time.Hour
	config.Tariff = sim.Tariff{
		Price:  workload.Signal{Times: []time.Duration{0, time.Hour}, Values: []float64{1, 10}, Period: 2 * time.Hour},
		Carbon: workload.Steady(500), PUE: workload.Steady(1.5),
	}
	result := run(t, config)
	near(t, "facility", result.FacilityKWh, 1.5*0.45)
	near(t, "cost", result.Cost, 1.5*(0.2+10*0.15+0.1))
	near(t, "carbon", result.CarbonKg, 1.5*0.45*0.5)
}

func TestAFailureRestartsVMsAndLosesWork(t *testing.T) {
	config := sim.Config{
		Hosts: hosts(2, 4, 4*gib), VMs: []sim.VM{vm("v", 2, gib)}, Tasks: tasks{task(0, 100000, 2)},
		Failures: sim.Failures{Trace: []sim.Failure{{Host: 0, At: seconds(40), Lasts: seconds(500)}}, Restart: seconds(10)},
	}
	config.Hosts[1].Power.Boot.Time = seconds(20)
	result := run(t, config)
	wantFinishes(t, result, 170)
	near(t, "lost work", result.LostWork, 80000)
	near(t, "downtime", result.Downtime, 30)
	near(t, "joules", joules(result), 140*150)

	// With no other host it waits for the repair, and a trace's demand goes unserved.
	config.Hosts, config.Tasks, config.VMs = config.Hosts[:1], nil, []sim.VM{traced(vm("v", 2, gib), seconds(1000), 0.5)}
	if result = run(t, config); result.HostFailures != 1 || result.VMRestarts != 1 {
		t.Errorf("%d failures and %d restarts", result.HostFailures, result.VMRestarts)
	}
	near(t, "unserved", result.UnservedShare, 0.5)
}

func TestRandomFailuresGiveTheAvailabilityOfTheory(t *testing.T) {
	config := sim.Config{Hosts: hosts(1, 1, gib), VMs: []sim.VM{traced(vm("v", 1, gib), 20_000*time.Hour, 1)}, Failures: sim.Failures{Repair: time.Hour}}
	config.Hosts[0].FailureRate = 1 / (4 * time.Hour).Seconds()
	if got := run(t, config).UnservedShare; math.Abs(got-0.2) > 0.0002 {
		t.Errorf("down %.5f of the time, want 1 / (4 + 1)", got)
	}
}

func TestISAPSKeepsLongVMsOffHostsThatFail(t *testing.T) {
	restarts := func(policy string) (count int) {
		for seed := range uint64(5) {
			config := sim.Config{Hosts: hosts(10, 64, 256*gib), Seed: seed}
			for i := range 5 {
				config.Hosts[i].FailureRate = 1 / (12 * time.Hour).Seconds()
			}
			for i := range 60 {
				config.VMs = append(config.VMs, traced(vm(fmt.Sprint("v", i), 2, 8*gib), 48*time.Hour, 0.5))
			}
			var err error
			if config.Placement, err = place.New(policy, 1); err != nil {
				t.Fatal(err)
			}
			count += run(t, config).VMRestarts
		}
		return count
	}
	if isaps, list := restarts("isaps"), restarts("list"); 2*isaps > list {
		t.Errorf("%d restarts under isaps and %d under list", isaps, list)
	}
}

func after(id string, length float64, parents ...string) workload.Task {
	return workload.Task{ID: id, Length: length, Cores: 1, Detail: &workload.Detail{After: parents}}
}

func TestTasksWaitForThoseTheyComeAfter(t *testing.T) {
	config := oneVM(4, sim.SpaceShared, tasks{after("join", 1000, "a", "b"), after("a", 5000, "root"), after("b", 9000, "root"), after("root", 2000)})
	wantFinishes(t, run(t, config), 12, 7, 11, 2)
	config.Tasks[2].Cores = 8
	if result := run(t, config); result.TasksRejected != 2 || !strings.Contains(result.Records.Tasks[0].Reason, "comes after") {
		t.Errorf("after a rejection: %+v", result.Records.Tasks)
	}
	for parent, want := range map[string]string{"join": "a circle", "nobody": "no such task"} {
		config.Tasks[3].Detail.After = []string{parent}
		if _, err := sim.Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// burst is an hour of work for 6 cores, and then quiet.
func burst() sim.Config {
	config := sim.Config{Hosts: hosts(2, 16, 64*gib), Interval: time.Minute, Duration: 3 * time.Hour, Autoscale: sim.Autoscale{Target: 0.75, Cooldown: 5 * time.Minute}}
	for i := range 360 {
		config.Tasks = append(config.Tasks, task(10*float64(i), 60000, 1))
	}
	config.VMs = []sim.VM{{ID: "base", Size: size(2, gib), Sharing: sim.SpaceShared}}
	return config
}

func TestAutoscalingFollowsABurst(t *testing.T) {
	fixed := run(t, burst())
	out := burst()
	for i := range 8 {
		out.VMs = append(out.VMs, sim.VM{ID: fmt.Sprint("extra", i), Size: size(2, gib), Sharing: sim.SpaceShared, OnDemand: true})
	}
	if r := run(t, out); r.TasksFinished != 360 || math.Abs(r.MeanFlow-60.361) > 1e-3 || math.Abs(fixed.MeanFlow-3630.028) > 1e-3 || r.ScaleOuts != 4 || r.ScaleIns != 4 {
		t.Errorf("scaling out: flow %.3f against %.3f, %d out and %d in", r.MeanFlow, fixed.MeanFlow, r.ScaleOuts, r.ScaleIns)
	}
	up := burst()
	up.VMs[0].MaxCPU = 64 * cluster.Core
	var most, last int64
	up.Policy = policyFunc(func(s *cluster.Snapshot) cluster.Plan {
		last = s.VMs[0].Size[cluster.CPU] / cluster.Core
		most = max(most, last)
		return cluster.Plan{}
	})
	if r := run(t, up); math.Abs(r.MeanFlow-60.361) > 1e-3 || most != 10 || last != 2 {
		t.Errorf("scaling up: flow %.3f, at most %d vCPUs and at last %d", r.MeanFlow, most, last)
	}
}

func scheduler(t *testing.T, name string) schedule.Policy {
	t.Helper()
	policy, err := schedule.New(name, 1)
	if err != nil {
		t.Fatal(err)
	}
	return policy
}

func TestJobsOnAnIdleFleetRunAsInTheJobEnvironment(t *testing.T) {
	jobs, err := workload.JobMix{Jobs: 30}.Generate(3)
	if err != nil {
		t.Fatal(err)
	}
	pool := []cluster.Host{{ID: "pool", Size: cluster.Resources{20 * cluster.Core, 20 * gib, 20 * gib}}}
	for _, goal := range []schedule.Goal{schedule.Slowdown, schedule.Deadlines} {
		want, err := schedule.Run(t.Context(), &schedule.Problem{Hosts: pool, Jobs: jobs, Goal: goal}, scheduler(t, "sjf"))
		if err != nil {
			t.Fatal(err)
		}
		got := run(t, sim.Config{Hosts: pool, Batch: sim.Batch{Jobs: jobs, Goal: goal, Policy: scheduler(t, "sjf")}})
		near(t, "slowdown", got.MeanSlowdown, want.MeanSlowdown)
		near(t, "missed", got.MissedShare, want.MissedShare)
	}
}

func TestAReservationDisplacesAJob(t *testing.T) {
	booked := traced(vm("booked", 4, gib), seconds(100), 1)
	booked.Usage.Times[0], booked.Reserved, booked.Revenue = seconds(30), true, 7
	result := run(t, sim.Config{
		Hosts: hosts(1, 4, 4*gib), VMs: []sim.VM{booked},
		Batch: sim.Batch{Policy: scheduler(t, "fcfs"), Jobs: []workload.Job{{ID: "j", Runtime: seconds(50), Deadline: seconds(120), Size: size(2, gib)}}},
	})
	near(t, "finish", result.Records.Jobs[0].Finish.Seconds(), 150)
	near(t, "lost work", result.LostWork, 60000)
	if result.Revenue != 7 || result.DeadlinesMissed != 1 || result.JobRestarts != 1 || result.UnservedShare != 0 {
		t.Errorf("got %+v", result)
	}
}

func TestEverythingAtOnceLosesNothing(t *testing.T) {
	var restarts, scalings int
	for seed := range uint64(300) {
		build := func() sim.Config {
			config, rng := randomConfig(seed), rand.New(rand.NewPCG(seed, 9))
			if config.Duration *= time.Duration(seed % 2); seed%3 > 0 {
				config.Policy, _ = consolidate.New([]string{"best", "thr-mmt"}[seed%3-1], 1)
			}
			config.Failures = sim.Failures{Repair: time.Minute, Restart: time.Duration(rng.IntN(20)) * time.Second}
			for i := range config.Hosts {
				config.Hosts[i].FailureRate = 1.0 / 300
			}
			for i := 0; i < len(config.VMs); i += 2 {
				config.VMs[i].OnDemand, config.VMs[i].MaxCPU = i > 0 && rng.IntN(2) == 0, 4*cluster.Core*rng.Int64N(2)
			}
			config.Batch.Policy = scheduler(t, "best")
			for i := range rng.IntN(10) {
				submit := time.Duration(rng.IntN(200)) * time.Second
				config.Batch.Jobs = append(config.Batch.Jobs, workload.Job{ID: fmt.Sprint(i), Submit: submit, Runtime: seconds(1 + 40*rng.Float64()), Size: size(1+rng.Int64N(3), gib/2)})
			}
			return config
		}
		config := build()
		r := run(t, config)
		restarts, scalings = restarts+r.VMRestarts+r.JobRestarts, scalings+r.ScaleOuts+r.Resizes
		hostSeconds := r.MeanHostsOn * r.Duration * (1 + 1e-9)
		if r.CPU.Granted > 4000*hostSeconds || r.Memory.Granted > 2*hostSeconds || r.JobsFinished+r.JobsUnfinished != len(config.Batch.Jobs) || r.TasksUnfinished < 0 {
			t.Fatalf("seed %d: %+v", seed, r)
		}
		if again := run(t, build()); !reflect.DeepEqual(r, again) {
			t.Fatalf("seed %d does not repeat", seed)
		}
		wantRoomFollowed(t, seed, build())
	}
	if restarts < 300 || scalings < 100 {
		t.Errorf("only %d restarts and %d scalings were tried", restarts, scalings)
	}
}

func wantRoomFollowed(t *testing.T, seed uint64, config sim.Config) {
	t.Helper()
	s, err := sim.New(config)
	if err != nil {
		t.Fatal(err)
	}
	for s.Step() {
		if h := s.MismeasuredHost(); h != cluster.NoHost {
			t.Fatalf("seed %d: the room for jobs on host %d is out of date at %v", seed, h, s.Now())
		}
	}
}
