package consolidate

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func TestBnBPlansAreSafe(t *testing.T) {
	testenv.Long(t)
	for _, spec := range []string{"bnb", "bnb:k=5:n=8:lambda=5m:move=0", "bnb-cf:horizon=10m:move=1"} {
		t.Run(spec, rapid.MakeCheck(func(t *rapid.T) {
			policy, twin := mustNew(t, spec), mustNew(t, spec)
			for round := range 5 { // hosts and VMs come and go between rounds
				s := drawSnapshot(t)
				s.Time, s.Step = time.Duration(round)*5*time.Minute, 5*time.Minute
				before := fmt.Sprint(*s)
				plan, again := checkedPlan(t, policy, s), checkedPlan(t, twin, s)
				if fmt.Sprint(*s) != before || fmt.Sprint(plan) != fmt.Sprint(again) {
					t.Fatalf("the snapshot changed, or it gave both %v and %v", plan, again)
				}
			}
		}))
	}
}

func TestBnBRelievesOverflowAtAnyMoveCost(t *testing.T) {
	s := smallCluster(2)
	addVM(s, 0, 1, 0.6, 0.6, 0.6)
	addVM(s, 0, 1, 0.7, 0.7, 0.7)
	plan := checkedPlan(t, mustNew(t, "bnb:move=10000"), s)
	if len(plan.Moves) != 1 || plan.Moves[0].Reason != "its host is forecast to overflow" {
		t.Errorf("got %+v, want one move that relieves the host", plan)
	}
}
