package admit_test

import (
	"fmt"
	"log"
	"time"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

func ExampleDesk() {
	size := cluster.Resources{cluster.CPU: 8 * cluster.Core, cluster.Memory: 32 * cluster.GiB}
	desk, err := admit.NewDesk([]cluster.Host{{ID: "h1", Size: size}}, admit.Priced)
	if err != nil {
		log.Fatal(err)
	}
	book := func(id string) {
		decision, err := desk.Book(0, workload.Request{ID: id, Start: time.Hour, Finish: 3 * time.Hour, Size: size, Weight: 16})
		switch {
		case err != nil:
			log.Fatal(err)
		case decision.Accepted():
			fmt.Println(id, "starts at", decision.Slot.Start)
		default:
			fmt.Println(decision.Reason(time.Duration.String))
		}
	}
	book("build")
	book("render")
	desk.Cancel("build")
	book("render")
	// Output:
	// build starts at 1h0m0s
	// no host has room: cpu is full at 1h0m0s on host h1, where it would fit from 3h0m0s, the earliest on any host
	// render starts at 1h0m0s
}
