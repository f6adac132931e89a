package sim_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

// fluidFinishes works out finish times on one overcommitted host the slow way:
// every share from scratch at every event.
func fluidFinishes(hostCores float64, vmCores []float64, work tasks) []float64 {
	left, finishes := make([]float64, len(work)), make([]float64, len(work))
	for i := range work {
		left[i] = work[i].Length / 1000
	}
	for now := 0.0; slices.Max(left) > 0; {
		load, step := make([]float64, len(vmCores)), math.Inf(1)
		for i, t := range work {
			if wait := t.Submit.Seconds() - now; wait > 1e-12 {
				step = min(step, wait)
			} else if left[i] > 0 {
				load[i%len(load)] += float64(t.Cores)
			}
		}
		low, high := 0.0, hostCores
		for range 60 {
			level, sum := (low+high)/2, 0.0
			for v := range load {
				sum += min(load[v], vmCores[v], level)
			}
			if sum > hostCores {
				high = level
			} else {
				low = level
			}
		}
		rates := make([]float64, len(work))
		for i, t := range work {
			if v := i % len(load); left[i] > 0 && t.Submit.Seconds()-now <= 1e-12 {
				rates[i] = min(load[v], vmCores[v], low) / load[v]
				step = min(step, left[i]/rates[i])
			}
		}
		now += step
		for i, rate := range rates {
			if left[i] -= rate * step; rate > 0 && left[i] < 1e-10 {
				left[i], finishes[i] = 0, now
			}
		}
	}
	return finishes
}

func TestContendedTasksAgreeWithAPlainFluidModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := sim.Config{Hosts: hosts(1, 4, 8*gib), Overcommit: cluster.Overcommit{CPU: cluster.Unlimited()}, Records: true}
		var vmCores []float64
		for i, cores := range rapid.SliceOfN(rapid.Int64Range(1, 4), 1, 5).Draw(t, "VMs") {
			config.VMs, vmCores = append(config.VMs, vm(fmt.Sprint(i), cores, gib)), append(vmCores, float64(cores))
		}
		config.Tasks = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) workload.Task {
			return task(float64(rapid.IntRange(0, 30).Draw(t, "submit")), float64(rapid.IntRange(1, 20000).Draw(t, "length")), rapid.IntRange(1, 4).Draw(t, "cores"))
		}), 1, 20).Draw(t, "tasks")
		result, err := sim.Run(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range fluidFinishes(4, vmCores, config.Tasks) {
			near(t, fmt.Sprint("finish of task ", i), result.Records.Tasks[i].Finish.Seconds(), want)
		}
	})
}

// restless moves VMs and switches hosts at random, within what the checker allows.
func restless(seed uint64) policyFunc {
	rng := rand.New(rand.NewPCG(seed, 0))
	return func(s *cluster.Snapshot) (plan cluster.Plan) {
		ledger := cluster.NewLedger(s)
		for range min(len(s.VMs), rng.IntN(6)) {
			v, to := rng.IntN(len(s.VMs)), rng.IntN(len(s.Hosts))
			if from := ledger.Host(v); from != to && ledger.Target(v) == cluster.NoHost && ledger.Fits(v, to) {
				if !s.Hosts[to].State.Awake() && !slices.Contains(plan.PowerOn, to) {
					plan.PowerOn = append(plan.PowerOn, to)
				}
				plan.Moves = append(plan.Moves, cluster.Move{VM: v, From: from, To: to})
				ledger.Assign(v, to)
			}
		}
		for h := range s.Hosts {
			if s.Hosts[h].State.Awake() && ledger.Held(h) == 0 {
				plan.PowerOff = append(plan.PowerOff, h)
			}
		}
		return plan
	}
}

func randomConfig(seed uint64) sim.Config {
	rng := rand.New(rand.NewPCG(seed, 1))
	upTo := func(n int) time.Duration { return time.Duration(rng.IntN(n)) * time.Second }
	config := sim.Config{
		Hosts: hosts(1+rng.IntN(4), 4, 2*gib), Overcommit: cluster.Overcommit{CPU: 3, Memory: float64(1 + rng.IntN(2))},
		Shortfall: sim.Shortfall(rng.IntN(3)), Interval: 5*time.Second + upTo(40), Duration: 10 * time.Minute, Policy: restless(seed), Seed: seed,
	}
	config.Migration = new(cluster.LiveMigration())
	config.Migration.Parallel = rng.IntN(3)
	for i := range config.Hosts {
		config.Hosts[i].Power.Boot.Time, config.Hosts[i].Power.Shutdown.Time = upTo(30), upTo(30)
	}
	for i := range 1 + rng.IntN(8) {
		v := vm(fmt.Sprint("v", i), 1+rng.Int64N(4), (1+rng.Int64N(4))*gib/4)
		if i%2 == 1 {
			v = traced(v, time.Second+upTo(100), rng.Float64(), rng.Float64(), rng.Float64())
			v.Usage.Memory.Values = []float64{rng.Float64(), 1, rng.Float64()}
		} else {
			v.Sharing, v.Arrive = sim.Sharing(rng.IntN(3)), upTo(3)*20
			v.Leave = (v.Arrive + time.Second + upTo(300)) * time.Duration(rng.IntN(2))
		}
		config.VMs = append(config.VMs, v)
	}
	use := workload.Random{High: 1, Every: 7 * time.Second}
	details := []workload.Detail{{}, {CPU: use}, {Memory: workload.Ask{Use: use}}, {Memory: workload.Ask{Share: 0.6}, Bandwidth: workload.Ask{Share: 0.6}}}
	for range rng.IntN(30) {
		config.Tasks = append(config.Tasks, with(task(upTo(200).Seconds(), 30000*rng.Float64(), 1+rng.IntN(3)), details[rng.IntN(len(details))]))
	}
	return config
}

// mostMemoryHeld replays the moves, each VM on both hosts while it moves, and
// returns the most that any host had promised.
func mostMemoryHeld(config sim.Config, records *sim.Records) (most int64) {
	for _, probe := range records.Moves {
		held := map[string]int64{}
		for i, v := range records.VMs {
			if v.Leave != sim.Never && v.Leave <= probe.Start {
				continue
			}
			var on []string
			for _, m := range records.Moves {
				if m.VM == v.ID && m.Start <= probe.Start {
					if on = []string{m.To}; m.Finish == sim.Never || m.Finish > probe.Start {
						on = append(on, m.From)
					}
				}
			}
			for _, h := range on {
				held[h] += config.VMs[i].Size[cluster.Memory]
				most = max(most, held[h])
			}
		}
	}
	return most
}

func TestLawsHoldUnderRandomPlans(t *testing.T) {
	moves := 0
	for seed := range uint64(400) {
		config := randomConfig(seed)
		result := run(t, config)
		moves += result.Migrations
		fail := func(format string, args ...any) { t.Fatalf("seed %d: %s", seed, fmt.Sprintf(format, args...)) }

		if most := mostMemoryHeld(config, result.Records); float64(most) > config.Overcommit.Memory*float64(2*gib) {
			fail("a host held %d bytes", most)
		}
		hostSeconds := result.MeanHostsOn * result.Duration * (1 + 1e-9)
		if result.CPU.Granted > 4000*hostSeconds || result.Memory.Granted > 2*hostSeconds || result.Bandwidth.Granted > 1000*hostSeconds {
			fail("more was granted than exists: %+v", result)
		}
		var finishedWork, allWork, tracedWork, periodJoules float64
		for i, record := range result.Records.Tasks {
			work := config.Tasks[i].Length * float64(config.Tasks[i].Cores)
			if allWork += work; record.Outcome == sim.Finished {
				finishedWork += work
			} else if record.Reason == "" {
				fail("task %d is %s without a reason", i, record.Outcome)
			}
		}
		for i := 1; i < len(config.VMs); i += 2 {
			tracedWork += result.Records.VMs[i].CPU.Granted
		}
		if served := result.CPU.Granted - tracedWork; served < finishedWork-0.1 || served > allWork+0.1 {
			fail("tasks were served %f MI, outside %f to %f", served, finishedWork, allWork)
		}
		for _, p := range result.Records.Timeline {
			periodJoules += p.Watts * (p.End - p.Start).Seconds()
		}
		near(t, "joules on the timeline", periodJoules, joules(result))

		// Stepping by hand, looking on the way and keeping no records change no figure.
		s, err := sim.New(randomConfig(seed))
		if err != nil {
			t.Fatal(err)
		}
		for s.Step() {
			if seed%20 == 0 {
				s.Result()
			}
		}
		if result.Records = nil; s.Err() != nil || !reflect.DeepEqual(s.Result(), result) {
			fail("a second run gave %+v (%v), the first %+v", s.Result(), s.Err(), result)
		}
	}
	if moves < 1000 {
		t.Errorf("only %d moves were tried", moves)
	}
}

func TestTheTimelineStaysShort(t *testing.T) {
	config := oneVM(1, sim.TimeShared, tasks{task(0, 1e9, 1), task(3e6, 1000, 1)})
	periods := run(t, config).Records.Timeline
	if len(periods) > 2000 || len(periods) < 1000 || periods[0].Watts != 125 || periods[len(periods)-2].Watts != 100 {
		t.Errorf("%d periods, from %+v to %+v", len(periods), periods[0], periods[len(periods)-2])
	}
}
