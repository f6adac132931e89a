package schedule_test

import (
	"fmt"
	"log"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/workload"
)

// An agent of your own, which starts the newest job that fits.
func ExampleEnv() {
	size := cluster.Resources{cluster.CPU: 4 * cluster.Core}
	env, err := schedule.NewEnv(&schedule.Problem{
		Hosts: []cluster.Host{{ID: "pool", Size: size}},
		Jobs: []workload.Job{
			{ID: "long", Runtime: 4 * time.Minute, Size: size},
			{ID: "short", Runtime: time.Minute, Size: size},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	for state := env.Reset(0); state != nil; {
		action := state.Startable[len(state.Startable)-1]
		fmt.Printf("at %v, start a job of %v", state.Now, state.Waiting[action.Job].Expected)
		var reward float64
		if state, reward, err = env.Step(action); err != nil {
			log.Fatal(err)
		}
		fmt.Printf(": reward %.2f\n", reward)
	}
	result, err := env.Result()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("mean slowdown:", result.MeanSlowdown)
	// Output:
	// at 0s, start a job of 1m0s: reward -1.25
	// at 1m0s, start a job of 4m0s: reward -1.00
	// mean slowdown: 1.125
}
