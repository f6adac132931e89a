package workload_test

import (
	"fmt"
	"log"
	"time"

	"github.com/tonnage/tonnage/workload"
)

func ExampleTaskMix_Generate() {
	mix := workload.TaskMix{Count: 3, Gap: time.Minute, Length: 60_000, Distribution: workload.Exponential, Cores: []int{1, 2}}
	tasks, err := mix.Generate(1)
	if err != nil {
		log.Fatal(err)
	}
	for _, task := range tasks {
		fmt.Printf("task %s arrives at %v with %.0f million instructions a core\n", task.ID, task.Submit.Round(time.Second), task.Length)
	}
	// Output:
	// task 0 arrives at 25s with 23559 million instructions a core
	// task 1 arrives at 44s with 85973 million instructions a core
	// task 2 arrives at 1m51s with 30953 million instructions a core
}
