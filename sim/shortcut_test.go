package sim_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

// stepThrough runs a config under a new policy, and also returns how many events that took.
func stepThrough(t *testing.T, config sim.Config, policy string, shortCuts bool) (sim.Result, int) {
	t.Helper()
	var err error
	if config.Policy, err = consolidate.New(policy, 1); err != nil {
		t.Fatal(err)
	}
	config.Records = true
	s, err := sim.New(config)
	if err != nil {
		t.Fatal(err)
	}
	if !shortCuts {
		s.TakeNoShortCuts()
	}
	for s.Step() {
	}
	if s.Err() != nil {
		t.Fatal(s.Err())
	}
	return s.Result(), s.Events()
}

// office returns a crowded fleet, in which a third of the hosts have slow cores.
func office(t *testing.T, vms int, lasts time.Duration, memory float64) sim.Config {
	t.Helper()
	load := workload.DefaultDayNight()
	load.VMs, load.Duration, load.Mean, load.Memory = vms, lasts, 0.5, memory
	series, err := load.Generate(3)
	if err != nil {
		t.Fatal(err)
	}
	config := sim.Config{Hosts: hosts(vms/5, 8, 32*gib), Overcommit: cluster.Overcommit{CPU: 4, Memory: 2}, Shortfall: sim.Swap}
	for i := 0; i < len(config.Hosts); i += 3 {
		config.Hosts[i].Speed = 700
	}
	for i := range series {
		v := vm(series[i].Name, int64(1+i%3), 4*gib)
		if v.Usage = &series[i]; i%7 == 0 {
			short := len(series[i].Times) / 2
			v.Usage.End, v.Usage.Times, v.Usage.CPU.Values = v.Usage.Times[short], v.Usage.Times[:short], v.Usage.CPU.Values[:short]
			v.Usage.Memory.Values = v.Usage.Memory.Values[:min(short, len(v.Usage.Memory.Values))]
		}
		config.VMs = append(config.VMs, v)
	}
	return config
}

func TestShortCutsChangeNothing(t *testing.T) {
	failing := office(t, 60, 12*time.Hour, 0)
	for i := range failing.Hosts {
		failing.Hosts[i].FailureRate = 1.0 / 20_000
	}
	for name, config := range map[string]sim.Config{"cpu": office(t, 60, 12*time.Hour, 0), "memory": office(t, 60, 12*time.Hour, 0.8), "failures": failing} {
		for _, policy := range []string{"none", "best", "lr-mc"} {
			got, _ := stepThrough(t, config, policy, true)
			want, _ := stepThrough(t, config, policy, false)
			if !reflect.DeepEqual(got, want) || policy != "none" && got.Migrations == 0 {
				t.Errorf("%s under %s: %v kWh and %d moves, but %v and %d without short cuts", name, policy, got.EnergyKWh, got.Migrations, want.EnergyKWh, want.Migrations)
			}
		}
	}
}

func TestALargeFleetRunsAlikeOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	config := office(t, 20_000, 20*time.Minute, 0)
	want, _ := stepThrough(t, config, "best", false)
	runtime.GOMAXPROCS(3)
	if got, _ := stepThrough(t, config, "best", true); !reflect.DeepEqual(got, want) {
		t.Errorf("%v kWh and %d moves on three cores, but %v and %d on one", got.EnergyKWh, got.Migrations, want.EnergyKWh, want.Migrations)
	}
}

func TestAStreamPlaysAsItsValuesDo(t *testing.T) {
	held := office(t, 30, 3*time.Hour, 0.8)
	streamed := office(t, 30, 3*time.Hour, 0.8)
	for _, v := range streamed.VMs {
		for _, samples := range []*workload.Samples{&v.Usage.CPU, &v.Usage.Memory} {
			values := samples.Values
			samples.Values, samples.Stream = nil, func() func([]float64) {
				rest := values
				return func(next []float64) { rest = rest[copy(next, rest):] }
			}
		}
	}
	want, _ := stepThrough(t, held, "best", true)
	if got, _ := stepThrough(t, streamed, "best", true); !reflect.DeepEqual(got, want) {
		t.Errorf("streams take %v kWh, and their values %v", got.EnergyKWh, want.EnergyKWh)
	}
}

func TestRoundsAreLeftOutWhileNothingCanChange(t *testing.T) {
	const day = 86_400
	config := sim.Config{Hosts: hosts(4, 4, 32*gib), Overcommit: cluster.Overcommit{CPU: 4}}
	for i := range 8 {
		config.VMs = append(config.VMs, vm(fmt.Sprint("v", i), 2, gib))
	}
	for _, submit := range []float64{0, 9.3 * day, 30 * day, 60 * day, 90 * day} {
		for i := range config.VMs {
			config.Tasks = append(config.Tasks, task(submit+float64(i), 1e7, 2))
		}
	}
	for _, policy := range []string{"best", "thr-mmt"} {
		got, events := stepThrough(t, config, policy, true)
		want, all := stepThrough(t, config, policy, false)
		if !reflect.DeepEqual(got, want) || got.Migrations == 0 {
			t.Errorf("under %s: %v kWh and %d moves, but %v and %d with every round", policy, got.EnergyKWh, got.Migrations, want.EnergyKWh, want.Migrations)
		}
		if events > all/4 {
			t.Errorf("under %s: %d events, against %d with every round", policy, events, all)
		}
	}
}

func TestAPolicyOfOnesOwnIsAskedInEveryRound(t *testing.T) {
	rounds := 0
	count := policyFunc(func(*cluster.Snapshot) cluster.Plan { rounds++; return cluster.Plan{} })
	run(t, sim.Config{Hosts: hosts(1, 4, gib), VMs: []sim.VM{vm("v", 1, gib)}, Policy: count, Interval: time.Hour, Duration: 200*time.Hour + 1})
	if rounds != 200 {
		t.Errorf("%d rounds, want 200", rounds)
	}
}

func TestUseThatChangesWithoutEndIsRefused(t *testing.T) {
	endless := with(task(0, 1e9, 1), workload.Detail{CPU: workload.Random{Low: 0.1, High: 0.9, Every: time.Millisecond}})
	config := sim.Config{Hosts: hosts(1, 4, gib), VMs: []sim.VM{vm("v", 1, gib)}, Tasks: []workload.Task{endless}}
	if _, err := sim.Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), "the limit is 100000000") {
		t.Errorf("got %v, want the limit", err)
	}
	config.Duration = time.Second
	if result := run(t, config); result.TasksUnfinished != 1 {
		t.Errorf("%d tasks unfinished after a second, want 1", result.TasksUnfinished)
	}
}

func TestVMsUnderRulesGoWhereALookAtEveryHostSendsThem(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 4))
		config := sim.Config{Hosts: hosts(2+random.IntN(10), 8, 16*gib), Overcommit: cluster.Overcommit{CPU: 2}, Duration: time.Hour}
		for i := range config.Hosts {
			config.Hosts[i].KeepOn, config.Hosts[i].FailureRate = random.IntN(5) == 0, 1e-4*float64(seed%2)
		}
		for i := range 40 {
			v := vm(fmt.Sprint("v", i), int64(1+i/15), int64(1+i/10%2*3)*gib)
			v.Arrive = time.Duration(random.IntN(5)/4) * 20 * time.Minute
			config.VMs = append(config.VMs, v)
		}
		for first := 0; first < 30; first += random.IntN(12) {
			rule := cluster.Rule{Kind: []cluster.RuleKind{cluster.Apart, cluster.Pin}[random.IntN(2)], Prefer: random.IntN(6) == 0}
			for i := range 2 + random.IntN(9) {
				rule.VMs = append(rule.VMs, first+i)
			}
			if rule.Kind == cluster.Pin {
				rule.Hosts = random.Perm(len(config.Hosts))[1:]
			}
			config.Rules = append(config.Rules, rule)
		}
		got, _ := stepThrough(t, config, "thr-mmt", true)
		if want, _ := stepThrough(t, config, "thr-mmt", false); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got.Records.Moves, want.Records.Moves)
		}
	}
}
