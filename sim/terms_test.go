package sim_test

import (
	"context"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

func sold(id string, cores int64, arrive, leave float64, terms *sim.Terms) sim.VM {
	v := vm(id, cores, gib)
	v.Arrive, v.Leave, v.Terms = seconds(arrive), seconds(leave), terms
	return v
}

func TestVMsQueueInOrderBootAndPay(t *testing.T) {
	terms := &sim.Terms{Type: "t", Wait: seconds(150), Boot: seconds(10), Price: 36, BillEvery: time.Minute}
	result := run(t, sim.Config{Hosts: hosts(1, 1, 8*gib), Duration: seconds(400), VMs: []sim.VM{
		sold("a", 1, 0, 100, terms), sold("b", 1, 20, 330, terms), sold("expires", 1, 30, 0, terms),
		sold("leaves", 1, 40, 50, terms), sold("c", 1, 300, 0, terms), sold("left over", 1, 390, 0, terms),
	}, Tasks: []workload.Task{with(task(25, 5000, 1), workload.Detail{VM: "b"})}})
	wantFinishes(t, result, 100+10+5)
	for i, want := range []sim.Outcome{sim.Finished, sim.Finished, sim.Rejected, sim.Rejected, sim.Finished, sim.Unfinished} {
		if got := result.Records.VMs[i]; got.Outcome != want {
			t.Errorf("%s is %s, want %s", got.ID, got.Outcome, want)
		}
	}
	near(t, "mean wait", result.MeanVMWait, (80+150+10+30+10)/5.0)
	near(t, "revenue", result.Revenue, (120+240+120)*0.01)
	near(t, "unfinished", float64(result.VMsUnfinished), 1)
}

func TestSpotVMGivesWayAndResumesFromItsCheckpoint(t *testing.T) {
	spot := &sim.Terms{Type: "spot", Spot: true, Price: 3600}
	result := run(t, sim.Config{
		Hosts: hosts(1, 3, 8*gib), Checkpoints: sim.Checkpoints{Every: seconds(20)},
		VMs:   []sim.VM{sold("large", 2, 0, 0, spot), sold("small", 1, 0, 0, spot), sold("firm", 2, 50, 80, nil)},
		Tasks: []workload.Task{task(0, 100_000, 1), task(0, 100_000, 1)},
	})
	wantFinishes(t, result, 80+60, 100)
	near(t, "reclaimed", float64(result.VMsReclaimed), 1)
	near(t, "restarts after failures", float64(result.VMRestarts), 0)
	near(t, "revenue", result.Revenue, 110+140)
}

// notBefore is a placement policy that declines the first request until a time.
type notBefore struct {
	at    time.Duration
	calls int
}

func (n *notBefore) Place(_ context.Context, p *place.Problem, _ place.Options) (place.Answer, error) {
	if n.calls++; n.calls > 1 {
		return place.Answer{Hosts: []int{0}}, nil
	}
	p.Fleet.(interface{ WaitUntil(int, time.Duration) }).WaitUntil(0, n.at)
	return place.Answer{Hosts: []int{cluster.NoHost}}, nil
}

func TestPlacementPolicyMakesAVMWait(t *testing.T) {
	wantFinishes(t, run(t, sim.Config{
		Hosts: hosts(1, 1, 8*gib), Placement: &notBefore{at: seconds(77)},
		VMs: []sim.VM{sold("a", 1, 0, 0, &sim.Terms{Wait: time.Hour})}, Tasks: []workload.Task{task(0, 1000, 1)},
	}), 78)
}

func TestAFlowWaitsForItsVMsToBoot(t *testing.T) {
	wantFlows(t, run(t, sim.Config{
		Hosts: racked(2), Network: &sim.Network{}, Flows: []workload.Flow{flow(0, "a", "b", 8)},
		VMs: []sim.VM{sold("a", 1, 0, 0, &sim.Terms{Boot: seconds(60)}), sold("b", 1, 0, 0, &sim.Terms{Boot: seconds(30)})},
	}), 68)
}
