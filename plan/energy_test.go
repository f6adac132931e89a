package plan_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/plan"
)

// The search that saves moves must end where the policy has nothing to add, on unlike hosts too.
func TestAShortenedEnergyPlanIsSettled(t *testing.T) {
	for seed := range uint64(60) {
		random, s := rand.New(rand.NewPCG(seed, 7)), new(cluster.Snapshot)
		for host := range 6 {
			size := cluster.Resources{cluster.CPU: 16 * cluster.Core << random.IntN(2), cluster.Memory: 32 * cluster.GiB << random.IntN(2)}
			s.Hosts = append(s.Hosts, cluster.Host{ID: fmt.Sprint("h", host), Size: size})
			for range 1 + random.IntN(2) {
				size := cluster.Resources{cluster.CPU: cluster.Core << random.IntN(3), cluster.Memory: 4 * cluster.GiB * (1 + random.Int64N(4))}
				s.VMs = append(s.VMs, cluster.VM{ID: fmt.Sprint("v", len(s.VMs)), Host: host, Size: size})
			}
		}
		after, err := cluster.Apply(s, mustPlan(t, s, options(plan.Energy)).Plan)
		if err != nil {
			t.Fatal(err)
		}
		if again := mustPlan(t, after, options(plan.Energy)); len(again.Moves) > 0 {
			t.Errorf("seed %d: planning again gives %s", seed, brief(after, again))
		}
	}
}
