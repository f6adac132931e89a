package plan_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/plan"
)

func maintainAll(t *testing.T, s *cluster.Snapshot) plan.Maintenance {
	t.Helper()
	var ids []string
	for i := range s.Hosts {
		ids = append(ids, s.Hosts[i].ID)
	}
	m, err := plan.Maintain(t.Context(), s, ids, options(plan.Repair))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestWavesOfAHalfFullCluster(t *testing.T) {
	s := layout(slices.Repeat([][]int64{{32, 8, 8}}, 6)...)
	// Three hosts hold it all, so the first wave's VMs move twice and the others once.
	if m := maintainAll(t, s); len(m.Waves) != 2 || m.Bound != 2 || m.Moves() != 18 {
		t.Errorf("%d waves of %d moves, with a bound of %d", len(m.Waves), m.Moves(), m.Bound)
	}
	s.Spares = cluster.SpareHosts(1)
	if m := maintainAll(t, s); len(m.Waves) != 3 || m.Bound != 3 {
		t.Errorf("with a spare host: %d waves, with a bound of %d", len(m.Waves), m.Bound)
	}
}

func TestWavesPassTheOracle(t *testing.T) {
	waves := 0
	for seed := range testenv.Scaled[uint64](150) {
		s := oracle.Snapshot(rand.New(rand.NewPCG(seed, 19)))
		m, times := maintainAll(t, s), make([]int, len(s.Hosts))
		for _, wave := range m.Waves {
			if step := oracle.Of(s).Unsafe(wave.Moves); step != 0 {
				t.Fatalf("seed %d: step %d is unsafe", seed, step)
			}
			var err error
			if s, err = cluster.Apply(s, wave.Plan); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			for _, host := range wave.Hosts {
				if times[host]++; slices.ContainsFunc(s.VMs, func(vm cluster.VM) bool { return vm.Host == host }) {
					t.Fatalf("seed %d: %s is not empty in its wave", seed, s.Hosts[host].ID)
				}
			}
		}
		for host, count := range times {
			if (count == 1) == (m.Left[host] != "") || count > 1 {
				t.Fatalf("seed %d: %s is in %d waves, and left out for %q", seed, s.Hosts[host].ID, count, m.Left[host])
			}
		}
		if waves += len(m.Waves); len(m.Waves) < m.Bound {
			t.Errorf("seed %d: %d waves, with a bound of %d", seed, len(m.Waves), m.Bound)
		}
	}
	if waves < testenv.Scaled(100) {
		t.Errorf("only %d waves were planned", waves)
	}
}
