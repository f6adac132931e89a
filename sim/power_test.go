package sim_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

func scaled(list []cluster.Host, governor cluster.Governor) []cluster.Host {
	for i := range list {
		list[i].Power.Frequencies, list[i].Power.Governor = []cluster.Frequency{{Share: 0.25}, {Share: 0.5}, {Share: 0.75}}, governor
	}
	return list
}

func labelled(list []cluster.Host, label string, values ...string) []cluster.Host {
	for i := range list {
		if list[i].Labels == nil {
			list[i].Labels = cluster.Labels{}
		}
		list[i].Labels[label] = values[i%len(values)]
	}
	return list
}

func on(host string, v sim.VM) sim.VM {
	v.Host = host
	return v
}

func TestGovernors(t *testing.T) {
	demand := []float64{0.04, 0.38, 0.9, 0.38}
	for governor, shares := range map[cluster.Governor][]float64{
		cluster.Performance: {1, 1, 1, 1}, cluster.Powersave: {0.25, 0.25, 0.25, 0.25}, cluster.Schedutil: {0.25, 0.5, 1, 0.5},
		cluster.Ondemand: {0.25, 0.75, 1, 0.75}, cluster.Conservative: {0.25, 0.5, 1, 1},
	} {
		result := run(t, sim.Config{Hosts: scaled(hosts(1, 2, 8*gib), governor), VMs: []sim.VM{traced(vm("a", 2, gib), time.Second, demand...)}})
		var want, short float64
		for i, f := range shares {
			want, short = want+100+100*f*f*f*min(demand[i]/f, 1), short+2000*max(demand[i]-f, 0)
		}
		near(t, fmt.Sprint("joules under governor ", governor), joules(result), want)
		near(t, fmt.Sprint("work short under governor ", governor), result.CPU.Short, short)
	}
}

func TestOneBusyCoreSetsTheFrequency(t *testing.T) {
	for governor, finish := range map[cluster.Governor]float64{cluster.Schedutil: 10, cluster.Powersave: 40} {
		wantFinishes(t, run(t, sim.Config{Hosts: scaled(hosts(1, 16, 8*gib), governor), VMs: []sim.VM{vm("a", 4, gib)}, Tasks: []workload.Task{task(0, 10_000, 1)}}), finish)
	}
}

func TestCapsSlowAllHostsAlike(t *testing.T) {
	config := sim.Config{
		Hosts: labelled(hosts(2, 1, 8*gib), "rack", "a", "b"), Supply: sim.Supply{PowerCap: 300},
		VMs: []sim.VM{vm("a", 1, gib), vm("b", 1, gib)}, Tasks: []workload.Task{task(0, 10_000, 1), task(0, 30_000, 1)},
	}
	// 100 W are left for work: half speed each, and then full speed for one.
	result := run(t, config)
	wantFinishes(t, result, 20, 40)
	near(t, "joules", joules(result), 300*40)
	near(t, "peak", result.Power.PeakWatts, 300)
	near(t, "throttled", result.Power.Throttled, 20)

	config.RackPowerCap = 180
	result = run(t, config)
	wantFinishes(t, result, 20, 20+20/0.8)
	near(t, "peak of a rack", result.Power.PeakRackWatts, 180)

	config.Supply.PowerCap = 200
	if _, err := sim.New(config); err == nil {
		t.Error("a cap that idle hosts use up was accepted")
	}
}

func TestSitesHaveTheirOwnBills(t *testing.T) {
	steady := workload.Steady
	result := run(t, sim.Config{
		Hosts: labelled(hosts(2, 1, 8*gib), "site", "north", "south"),
		VMs:   []sim.VM{on("h0", traced(vm("a", 1, gib), 10*time.Hour, 1)), on("h1", traced(vm("b", 1, gib), 10*time.Hour, 0))},
		Sites: []sim.Site{
			{Name: "south", Tariff: sim.Tariff{Price: workload.Signal{Times: []time.Duration{0, 5 * time.Hour}, Values: []float64{1, 3}}, Carbon: steady(500)}},
			{Name: "north", Tariff: sim.Tariff{Price: steady(0.5), Carbon: steady(20), PUE: steady(1.5)}},
		},
	})
	near(t, "cost in the south", result.Sites[0].Cost, 2)
	near(t, "facility in the north", result.Sites[1].FacilityKWh, 3)
	near(t, "cost", result.Cost, 3.5)
	near(t, "carbon", result.CarbonKg, 0.56)
}

func TestSolarAndBattery(t *testing.T) {
	halves := func(first, second float64) workload.Signal {
		return workload.Signal{Times: []time.Duration{0, 10 * time.Hour}, Values: []float64{first, second}}
	}
	// The host draws 100, 200, 200 and 100 W for five hours each.
	config := sim.Config{Hosts: hosts(1, 1, 8*gib), VMs: []sim.VM{traced(vm("a", 1, gib), 5*time.Hour, 0, 1, 1, 0)}, Tariff: sim.Tariff{Carbon: halves(100, 1000)}}
	config.Supply = sim.Supply{Solar: halves(180, 0), Battery: sim.Battery{KWh: 1, Watts: 50, Efficiency: 0.8}}
	site := run(t, config).Sites[0]
	near(t, "spilled", site.SolarSpilledKWh, 0.15)
	near(t, "used", site.SolarUsedKWh, 1.65)
	near(t, "from the battery", site.FromBatteryKWh, 0.2)
	near(t, "carbon", site.CarbonKg, 1.4)

	config.Supply = sim.Supply{Battery: sim.Battery{KWh: 0.9, ChargeBelow: 200}}
	site = run(t, config).Sites[0]
	near(t, "bought", site.GridKWh, 3.1)
	near(t, "carbon", site.CarbonKg, 0.25+0.6)
}

// The regulator's sums and the hosts' meters are kept apart, so each checks the other.
func TestCapsAndTermsHoldAmidMovesAndFailures(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		config := sim.Config{Seed: seed, Duration: 6 * time.Hour, RackPowerCap: 380, Supply: sim.Supply{PowerCap: 700, Solar: workload.Steady(300)}}
		config.Hosts = labelled(scaled(hosts(6, 4, 16*gib), cluster.Governor(seed%5)), "rack", "a", "b")
		for i := range config.Hosts {
			config.Hosts[i].FailureRate, config.Hosts[i].Power.Boot = 1e-4, cluster.Transition{Time: time.Minute, Watts: 110}
		}
		config.Policy, _ = consolidate.New("thr-mmt", seed)
		terms := []*sim.Terms{nil, {Type: "spot", Spot: true, Wait: time.Hour, Boot: time.Minute}, {Type: "firm", Wait: time.Hour, Boot: time.Minute}}
		for i := range 60 {
			arrive := random.Float64() * 15_000
			v := sold(fmt.Sprint("v", i), 1+random.Int64N(3), arrive, arrive+1+random.Float64()*9000, terms[i%3])
			if i%2 == 0 {
				v.Usage = &workload.Series{Times: []time.Duration{v.Arrive, (v.Arrive + v.Leave) / 2}, End: v.Leave, CPU: workload.Samples{Values: []float64{random.Float64(), 1}}}
			}
			config.VMs, config.Tasks = append(config.VMs, v), append(config.Tasks, task(arrive, 2e6, 1))
		}
		result := run(t, config)
		near(t, "energy", result.Sites[0].EnergyKWh, result.EnergyKWh)
		for _, p := range result.Records.Timeline {
			if p.Watts > 700.001 || result.Power.PeakWatts > 700 || result.Power.PeakRackWatts > 380 {
				t.Fatalf("seed %d: %+v and %+v pass a cap", seed, p, result.Power)
			}
		}
	}
}
