package consolidate_test

import (
	"fmt"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/consolidate"
)

// keepAwake powers every host on.
type keepAwake struct{}

func (keepAwake) Plan(s *cluster.Snapshot) (plan cluster.Plan, err error) {
	for i, host := range s.Hosts {
		if !host.State.Awake() {
			plan.PowerOn = append(plan.PowerOn, i)
		}
	}
	return plan, nil
}

func init() {
	consolidate.Register("keep-awake", "powers every host on", func(uint64) consolidate.Policy { return keepAwake{} })
}

func ExampleNew() {
	for _, spec := range []string{"keep-awake", "thr-mmt:threshold=90%", "thr-mtt", "thr-mmt:threshold=90"} {
		_, err := consolidate.New(spec, 1)
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// <nil>
	// unknown policy "thr-mtt"; did you mean "thr-mmt"?
	// policy thr-mmt: threshold: 90 is not from 0% to 100%
}
