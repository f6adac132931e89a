package sim_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

// batchVM uses all its cores for 100 seconds, in two samples.
func batchVM(id string, submit time.Duration, cores int64, after ...string) sim.VM {
	submit *= time.Second
	return sim.VM{ID: id, Size: cluster.Resources{cluster.CPU: cores * cluster.Core, cluster.Memory: cluster.GiB}, Usage: &workload.Series{
		Name: id, Batch: true, After: after, Times: []time.Duration{submit, submit + 50*time.Second}, End: submit + 100*time.Second,
		CPU: workload.Samples{Values: []float64{1, 1}},
	}}
}

func batchConfig(hosts int, vms ...sim.VM) sim.Config {
	config := sim.Config{VMs: vms, StartAwake: true, Records: true}
	for i := range hosts {
		config.Hosts = append(config.Hosts, cluster.Host{
			ID: fmt.Sprint("h", i), Size: cluster.Resources{cluster.CPU: 4 * cluster.Core, cluster.Memory: 8 * cluster.GiB}, Power: cluster.Power{Curve: []float64{100, 100}},
		})
	}
	return config
}

func TestBatchSeries(t *testing.T) {
	with := func(config sim.Config, change func(*sim.Config)) sim.Config { change(&config); return config }
	failAt := func(seconds ...time.Duration) func(*sim.Config) {
		return func(c *sim.Config) {
			for _, at := range seconds {
				c.Failures.Trace = append(c.Failures.Trace, sim.Failure{At: at * time.Second, Lasts: 10 * time.Second})
			}
		}
	}
	line := batchConfig(1, batchVM("a", 0, 3), batchVM("b", 1, 4), batchVM("c", 2, 1))
	policy, err := place.New("best-fit", 1)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		config                 sim.Config
		ends                   string
		unserved, lost, joules float64
	}{
		"none overtakes":      {line, "finished@100 finished@200 finished@300 ", 0, 0, 30000},
		"nor under a policy":  {with(line, func(c *sim.Config) { c.Placement = policy }), "finished@100 finished@200 finished@300 ", 0, 0, 30000},
		"the end cuts short":  {with(line, func(c *sim.Config) { c.Duration = 150 * time.Second }), "finished@100 unfinished@0 unfinished@0 ", 1.0 / 6, 0, 15000},
		"parents come first":  {batchConfig(2, batchVM("a", 0, 1, "b", "c"), batchVM("b", 0, 1), batchVM("c", 20, 1)), "finished@220 finished@100 finished@120 ", 0, 0, 44000},
		"too large":           {batchConfig(1, batchVM("a", 0, 5), batchVM("b", 0, 1, "a"), batchVM("c", 0, 2)), "rejected@0 rejected@0 finished@100 ", 0.75, 0, 10000},
		"no usable host":      {with(batchConfig(1, batchVM("a", 0, 1)), func(c *sim.Config) { c.Hosts[0].Maintenance = true }), "rejected@0 ", 1, 0, 0},
		"cores count, not Hz": {with(batchConfig(1, batchVM("a", 0, 4)), func(c *sim.Config) { c.VMs[0].Speed = 2000 }), "finished@100 ", 0.5, 0, 10000},
		"a failure restarts":  {with(batchConfig(1, batchVM("a", 0, 2)), failAt(60)), "finished@170 ", 0, 120000, 16000},
		"and on another host": {with(batchConfig(2, batchVM("a", 0, 2)), failAt(60)), "finished@160 ", 0, 120000, 31000},
		"but not for ever":    {with(batchConfig(1, batchVM("a", 0, 1)), failAt(10, 30, 50, 70, 90, 110, 130, 150, 170, 190)), "unfinished@190 ", 0.5, 100000, 10000},
	} {
		r, ends := run(t, c.config), ""
		for _, v := range r.Records.VMs {
			ends += fmt.Sprintf("%s@%d ", v.Outcome, max(v.Leave, 0)/time.Second)
		}
		if ends != c.ends || math.Abs(r.UnservedShare-c.unserved)+math.Abs(r.LostWork-c.lost)+math.Abs(r.EnergyKWh*3.6e6-c.joules) > 1e-6 {
			t.Errorf("%s: %s, %g unserved, %g lost, %g J", name, ends, r.UnservedShare, r.LostWork, r.EnergyKWh*3.6e6)
		}
	}
	for _, parent := range []string{"a", "missing"} {
		if _, err := sim.New(batchConfig(1, batchVM("a", 0, 1, parent))); !fault.IsInput(err) {
			t.Errorf("after %s: %v", parent, err)
		}
	}
}
