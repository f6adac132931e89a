package sim_test

import (
	"testing"

	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

func TestTaskThatUsesNoCPUCostsTheSameUnderAnyPolicy(t *testing.T) {
	config := sim.Config{
		Hosts: hosts(1, 1, gib), VMs: []sim.VM{vm("v", 1, gib)},
		Tasks: []workload.Task{with(task(0, 1000, 1), workload.Detail{CPU: workload.Constant(0)}), task(0, 10_000, 1)},
	}
	near(t, "joules with no policy", joules(run(t, config)), 2000)
	config.Policy = script{}
	near(t, "joules with a policy that does nothing", joules(run(t, config)), 2000)
}
