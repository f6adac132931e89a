package place_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/workload"
)

func Example() {
	host := cluster.Resources{cluster.CPU: 8 * cluster.Core, cluster.Memory: 16 * cluster.GiB}
	problem := &place.Problem{Hosts: []cluster.Host{{ID: "left", Size: host}, {ID: "right", Size: host}}, Unit: time.Hour}
	for i, gib := range []int64{3, 3, 2, 2, 2} {
		problem.Requests = append(problem.Requests, workload.Request{
			ID: fmt.Sprint("vm-", i), Finish: time.Hour,
			Size: cluster.Resources{cluster.CPU: cluster.Core, cluster.Memory: gib * cluster.GiB},
		})
	}
	for _, name := range []string{"lpt", "best"} {
		policy, err := place.New(name, 1)
		if err != nil {
			log.Fatal(err)
		}
		result, err := place.Solve(context.Background(), problem, policy, place.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %g GiB-hours on the busiest host, bound %g\n", name, result.CapacityMakespan, result.Bound)
	}
	// Output:
	// lpt: 7 GiB-hours on the busiest host, bound 6
	// best: 6 GiB-hours on the busiest host, bound 6
}
