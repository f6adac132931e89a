package gym

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
)

// The tests in python/tests play the environments beside the commands.

const troubled = `
hosts:
  - {name: node, count: 7, cpu: 8, memory: 32GiB, gpus: 2, power: [100, 250], boot: 7m, bandwidth: 200Mbit/s, mtbf: 8h}
vms:
  - {name: db, count: 3, cpu: 4, memory: 8GiB, gpu: 0.5}
  - {name: app, count: 3, cpu: 1, memory: 2GiB}
  - {name: web, count: 12, cpu: 2, memory: 4GiB}
usage:
  generate: {vms: 18, duration: 6h, mean: 50%, memory: 60%}
jobs:
  generate: {count: 30, duration: 5h, length: 20m, cores: [1, 4]}
rules: [{apart: [db]}, {together: [app]}, {spare_hosts: 1}]
drain: [{host: node-0, at: 1h, until: 2h}]
overcommit: {cpu: 2}
`

// The controller and the simulator check every plan, placement and start, and fail the run on a bad one.
func TestAnyActionsAreSafe(t *testing.T) {
	config := func(seed uint64) (sim.Config, error) {
		s, err := scenario.Parse(t.Context(), "troubled", troubled, scenario.Options{Seed: seed})
		if err != nil {
			return sim.Config{}, err
		}
		return s.Config("")
	}
	for _, decider := range []string{Schedule, Place, Consolidate} {
		game, err := Simulated{Decider: decider, Config: config, Objective: "energy", Penalty: 1, Slots: 3}.Game()
		if err != nil {
			t.Fatal(err)
		}
		for seed := range uint64(12) {
			e, random := env{game: &game}, rand.New(rand.NewPCG(seed, 0))
			for err = e.seedWith(t.Context(), seed); err == nil && e.view != nil; {
				if len(e.view.values) != game.Rows*len(game.Columns) || !slices.Contains(e.view.mask, true) {
					t.Fatalf("%s, seed %d: the view is %+v", decider, seed, e.view)
				}
				_, err = e.step(random.IntN(game.Rows))
			}
			if err != nil {
				t.Errorf("%s, seed %d: %v", decider, seed, err)
			}
		}
	}
}

func TestAConsolidatorShowsWhatItsActionsWouldDo(t *testing.T) {
	s := &cluster.Snapshot{}
	for _, id := range []string{"a", "b", "c"} {
		s.Hosts = append(s.Hosts, cluster.Host{ID: id, State: cluster.On, Size: cluster.Resources{8 * cluster.Core, 64 * cluster.GiB}})
	}
	s.Hosts[2].State = cluster.Off
	for _, host := range []int{0, 1, 1} {
		s.VMs = append(s.VMs, cluster.VM{Host: host, Size: cluster.Resources{2 * cluster.Core, cluster.GiB}, History: cluster.History{CPU: []float32{1, 0.5}}})
	}
	var masks [][]bool
	policy := consolidator{choose: func(v *view) (int, error) {
		if masks = append(masks, slices.Clone(v.mask)); len(masks) > 1 {
			return 0, nil
		}
		for name, want := range map[string]float32{"fleet_cpu": 3.0 / 16, "cpu": 1.0 / 8, "peak_cpu": 2.0 / 8, "target_cpu": 3.0 / 8, "target_peak_cpu": 6.0 / 8} {
			if got := v.values[v.columns+slices.Index(consolidateColumns, name)]; got != want {
				t.Errorf("%s is %v, not %v", name, got, want)
			}
		}
		return 1, nil
	}}
	plan, err := policy.Plan(s)
	if err != nil || len(plan.Moves) != 1 || plan.Moves[0].To != 1 || !slices.Equal(plan.PowerOff, []int{0}) {
		t.Errorf("the plan is %+v, %v", plan, err)
	}
	if want := []bool{true, true, true, false, false, true, false}; !slices.Equal(masks[0], want) {
		t.Errorf("the mask is %v, not %v", masks[0], want)
	}
}

func FuzzRequests(f *testing.F) {
	var requests []byte
	for _, order := range []int64{orderKeep, 3, orderSeed, 0, 1 << 40, -9, orderReset, 16} {
		requests = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(requests, uint64(order)), 7)
	}
	f.Add(requests)
	f.Add(requests[:20])
	pool := cluster.Host{ID: "pool", Size: cluster.Resources{20 * cluster.Core, 20 * cluster.GiB, 20 * cluster.GiB}}
	game := Jobs(schedule.Problem{Hosts: []cluster.Host{pool}}, Generated, UsualSlots)
	f.Fuzz(func(t *testing.T, input []byte) {
		before := runtime.NumGoroutine()
		if err := Serve(t.Context(), game, 1, bytes.NewReader(input), io.Discard); (err == nil) != (len(input)%16 == 0) {
			t.Errorf("%d bytes gave %v", len(input), err)
		}
		if runtime.NumGoroutine() > before {
			t.Error("an episode was left running")
		}
	})
}
