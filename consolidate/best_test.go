package consolidate_test

import (
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

func TestBestOnPlanetLab(t *testing.T) {
	for _, c := range []struct {
		day, want string
		floorKWh  string // computed apart from the simulator
	}{
		{"20110303", "155.382 / 0.1937 / 1702", "114.9"},
		{"20110306", "123.195 / 0.1622 / 1568", "90.7"},
		{"20110309", "149.464 / 0.1665 / 1968", "105.3"},
		{"20110322", "181.552 / 0.1639 / 2544", "130.7"},
		{"20110403", "218.384 / 0.1653 / 2395", "161.1"},
		{"20110409", "186.089 / 0.1750 / 1974", "134.7"},
		{"20110411", "175.397 / 0.1926 / 1900", "127.0"},
	} {
		r := simulate(t, loadDay(t, c.day), "best")
		if got, floor := figures(r), fmt.Sprintf("%.1f", r.FloorKWh); got != c.want || floor != c.floorKWh {
			t.Errorf("%s: got %s above %s kWh, want %s above %s", c.day, got, floor, c.want, c.floorKWh)
		}
	}
}

func TestRiskTradesEnergyForSafety(t *testing.T) {
	testenv.Long(t)
	s := loadDay(t, "20110303")
	for risk, want := range map[float64]string{0.002: "191.015 / 0.0275 / 2074", 0.01: "163.379 / 0.1048 / 1675", 0.05: "145.210 / 0.4320 / 1488"} {
		r := simulate(t, s, fmt.Sprint("best:risk=", risk))
		if got := figures(r); got != want {
			t.Errorf("risk %v: got %s, want %s", risk, got, want)
		}
		if r.OverloadShare > risk || max(r.OverloadShare, 9*r.UnservedShare) < risk/1.5 {
			t.Errorf("hosts are overloaded %.4f of the time, want about the risk of %v", r.OverloadShare, risk)
		}
	}
}

func TestBestBeatsTheBaselinesWhereMemoryBinds(t *testing.T) {
	testenv.Long(t)
	testenv.Shared(t, "data")
	for _, name := range []string{"bitbrains", "google"} {
		s, err := scenario.Load(t.Context(), filepath.Join("..", "examples", "traces", name+".yaml"), scenario.Options{})
		if err != nil {
			t.Fatal(err)
		}
		best := simulate(t, s, "best")
		for _, policy := range []string{"thr-mmt", "mad-mu", "lr-rs"} {
			if r := simulate(t, s, policy); best.EnergyKWh > r.EnergyKWh || best.UnservedShare > r.UnservedShare || best.Migrations >= r.Migrations {
				t.Errorf("%s: best gives %v kWh, %v unserved and %d moves; %s gives %v, %v and %d",
					name, best.EnergyKWh, best.UnservedShare, best.Migrations, policy, r.EnergyKWh, r.UnservedShare, r.Migrations)
			}
		}
	}
}

// fleetOf returns VMs of 4 cores that follow a load, on hosts of 16 that boot in 10 minutes.
func fleetOf(t testing.TB, policy string, vms int, span time.Duration, load func(vm int, at time.Duration) float64) sim.Config {
	config := sim.Config{Overcommit: cluster.Overcommit{CPU: cluster.Unlimited()}, Records: true}
	var err error
	if config.Policy, err = consolidate.New(policy, 1); err != nil {
		t.Fatal(err)
	}
	for i := range vms/4 + 1 {
		config.Hosts = append(config.Hosts, cluster.Host{
			ID: fmt.Sprint("h", i), Size: cluster.Resources{16 * cluster.Core, 256 * cluster.GiB},
			Power: cluster.Power{Curve: []float64{100, 200}, Boot: cluster.Transition{Time: 10 * time.Minute, Watts: 150}},
		})
	}
	for i := range vms {
		usage := &workload.Series{End: span}
		for at := time.Duration(0); at < span; at += 5 * time.Minute {
			usage.Times, usage.CPU.Values = append(usage.Times, at), append(usage.CPU.Values, load(i, at))
		}
		config.VMs = append(config.VMs, sim.VM{ID: fmt.Sprint("v", i), Size: cluster.Resources{4 * cluster.Core, 4 * cluster.GiB}, Usage: usage})
	}
	return config
}

func runConfig(t testing.TB, config sim.Config) sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// jitter is a fixed noise from 0 to 1.
func jitter(vm int, at time.Duration) float64 {
	_, fraction := math.Modf(math.Abs(1e4 * math.Sin(float64(vm)*12.9+at.Minutes()*78.2)))
	return fraction
}

func movesUntil(r sim.Result, at time.Duration) (moves []sim.MoveRecord) {
	for _, m := range r.Records.Moves {
		if m.Start <= at {
			m.Finish = 0
			moves = append(moves, m)
		}
	}
	return moves
}

func TestNoPolicySeesTheFuture(t *testing.T) {
	testenv.Long(t)
	const change = 3 * time.Hour
	for _, policy := range consolidate.Policies() {
		if policy.Name == "bnb" {
			policy.Name += ":k=4" // enough to empty a host here
		}
		run := func(later float64) sim.Result {
			return runConfig(t, fleetOf(t, policy.Name, 24, 2*change, func(vm int, at time.Duration) float64 {
				if at >= change {
					return later
				}
				return 0.5 * jitter(vm, at)
			}))
		}
		quiet, busy := run(0.02), run(0.95)
		// The round at the change sees only the samples before it.
		before := change + 5*time.Minute - 1
		if !reflect.DeepEqual(movesUntil(quiet, before), movesUntil(busy, before)) {
			t.Errorf("%s: later samples changed earlier moves", policy.Name)
		}
		if policy.Name != "none" && policy.Source != "" && reflect.DeepEqual(quiet.Records.Moves, busy.Records.Moves) {
			t.Errorf("%s: later samples changed nothing at all, so this shows nothing", policy.Name)
		}
	}
}

func TestBestSettlesOnSteadyLoad(t *testing.T) {
	r := runConfig(t, fleetOf(t, "best", 80, 48*time.Hour, func(vm int, at time.Duration) float64 { return 0.15 + 0.1*jitter(vm, at) }))
	if late := len(r.Records.Moves) - len(movesUntil(r, 12*time.Hour)); late > 0 || r.HostStarts > 0 || math.Abs(r.MeanHostsOn-5.0378) > 1e-4 {
		t.Errorf("%d moves after 12 hours, %d starts, %.4f hosts on", late, r.HostStarts, r.MeanHostsOn)
	}
}

func TestBestWakesHostsAheadOfADailyRise(t *testing.T) {
	const day = 24 * time.Hour
	r := runConfig(t, fleetOf(t, "best", 80, 4*day, func(vm int, at time.Duration) float64 {
		hour := (at % day).Hours()
		return 0.1 + 0.05*jitter(vm, at) + 0.6*min(max(min(hour-8, 18-hour), 0), 1)
	}))
	var short [4]float64
	for _, p := range r.Records.Timeline {
		short[p.Start/day] += p.AskedMIPS - p.GrantedMIPS
	}
	if short[3] > short[0]/12 || math.Abs(r.MeanHostsOn-9.2797) > 1e-4 {
		t.Errorf("unserved by day %.0f with %.4f hosts on; the fourth should be a twelfth of the first", short, r.MeanHostsOn)
	}
}

func TestBestPacksOvercommittedMemoryByItsUse(t *testing.T) {
	config := fleetOf(t, "best", 40, 12*time.Hour, func(int, time.Duration) float64 { return 0.02 })
	config.Overcommit.Memory = cluster.Unlimited()
	for i := range config.VMs {
		v := &config.VMs[i]
		v.Size[cluster.Memory], v.Usage.Memory.Values = 64*cluster.GiB, slices.Repeat([]float64{0.4}, len(v.Usage.Times))
	}
	r := runConfig(t, config)
	if last := r.Records.Timeline[len(r.Records.Timeline)-1]; r.Memory.Short > 0 || math.Round(last.HostsOn) != 5 {
		t.Errorf("%v GiB-seconds short on %v hosts, want none on 5", r.Memory.Short, last.HostsOn)
	}
}

// The emptiest hosts hold VMs that fit nowhere else, but their spare memory takes
// all the VMs of the fuller ones.
func TestBestLooksPastHostsThatCannotBeEmptied(t *testing.T) {
	const large, small = 40, 20
	config := fleetOf(t, "best", 4*(large+small), 2*time.Hour, func(int, time.Duration) float64 { return 0.02 })
	config.VMs = config.VMs[:large+2*small]
	for i := range config.VMs {
		v := &config.VMs[i]
		if v.Size = (cluster.Resources{16 * cluster.Core, 140 * cluster.GiB}); i >= large {
			v.Size = cluster.Resources{8 * cluster.Core, 90 * cluster.GiB}
		}
	}
	r := runConfig(t, config)
	if first, last := r.Records.Timeline[0], r.Records.Timeline[len(r.Records.Timeline)-1]; math.Round(first.HostsOn) != large+small || math.Round(last.HostsOn) != large {
		t.Errorf("hosts on went from %v to %v, want from %d to %d", first.HostsOn, last.HostsOn, large+small, large)
	}
}

// timed measures each round of a policy.
type timed struct {
	consolidate.Policy
	rounds []time.Duration
}

func (p *timed) Plan(s *cluster.Snapshot) (cluster.Plan, error) {
	start := time.Now()
	defer func() { p.rounds = append(p.rounds, time.Since(start)) }()
	return p.Policy.Plan(s)
}

func BenchmarkBestRoundOf10000VMs(b *testing.B) {
	load := workload.DefaultDayNight()
	load.VMs = 10_000
	series, err := load.Generate(1)
	if err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		config := fleetOf(b, "best", load.VMs, 24*time.Hour, func(vm int, at time.Duration) float64 { return series[vm].CPU.Values[at/load.Step] })
		policy := &timed{Policy: config.Policy}
		config.Policy, config.Records = policy, false
		runConfig(b, config)
		slices.Sort(policy.rounds)
		b.ReportMetric(policy.rounds[len(policy.rounds)/2].Seconds()*1000, "median-ms")
		b.ReportMetric(slices.Max(policy.rounds).Seconds()*1000, "slowest-ms")
	}
}

// Bursts that come together are far commoner here than a normal distribution allows.
func TestThePromiseHoldsOnBurstyLoad(t *testing.T) {
	for _, risk := range []float64{0.01, 0.018, 0.05} {
		r := runConfig(t, fleetOf(t, fmt.Sprint("best:risk=", risk), 400, 96*time.Hour, func(vm int, at time.Duration) float64 {
			if jitter(vm/3, at) > 0.96 {
				return 1
			}
			return 0.05 + 0.1*jitter(vm, at)
		}))
		// The first day teaches it, and it then hovers about the promise.
		var asked, short float64
		for _, p := range r.Records.Timeline {
			if p.Start >= 24*time.Hour {
				asked, short = asked+p.AskedMIPS, short+p.AskedMIPS-p.GrantedMIPS
			}
		}
		if r.OverloadShare > risk || short/asked > 1.05*risk/9 || short/asked < risk/27 {
			t.Errorf("at a risk of %v, hosts are overloaded %.4f of the time and leave %.5f unserved", risk, r.OverloadShare, short/asked)
		}
	}
}
