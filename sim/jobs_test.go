package sim_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

// The two models coincide on hosts that stay on and hold no VM, with no round in between.
func TestJobsStartAsUnderSchedule(t *testing.T) {
	for seed := range uint64(60) {
		jobs, c := oracle.Jobs(rand.New(rand.NewPCG(seed, 13)), 24)
		for i := range c.Hosts {
			c.Hosts[i].KeepOn = true
		}
		for i := range jobs {
			j := &jobs[i]
			j.Submit, j.Runtime, j.Deadline = j.Submit*time.Second, j.Runtime*time.Second, j.Deadline*time.Second
		}
		goal := []schedule.Goal{schedule.Slowdown, schedule.Deadlines}[seed%2]
		for _, d := range schedule.Policies() {
			if strings.HasPrefix(d.Summary, "for carbon or cost") { // It needs a grid.
				continue
			}
			want, err := schedule.Run(t.Context(), &schedule.Problem{Hosts: c.Hosts, Jobs: jobs, Goal: goal}, scheduler(t, d.Name))
			if err != nil {
				t.Fatal(err)
			}
			got := run(t, sim.Config{Hosts: c.Hosts, Interval: time.Hour, Batch: sim.Batch{Jobs: jobs, Goal: goal, Policy: scheduler(t, d.Name)}})
			for i, end := range want.Ends {
				j := got.Records.Jobs[i]
				if j.Outcome != string(end.Outcome) || end.Outcome == schedule.Rejected && j.Reason != end.Reason ||
					end.Host != cluster.NoHost && (j.Host != c.Hosts[end.Host].ID || j.GPUs != end.GPUs || j.Start != end.Start || j.Finish != end.Finish) {
					t.Fatalf("seed %d, %s: got %+v, want %+v", seed, d.Name, j, end)
				}
			}
		}
	}
}

func TestAVMTakesTheGPUOfTheJobThatStartedLast(t *testing.T) {
	fleet, gpu := hosts(1, 8, 8*gib), &cluster.Needs{GPU: cluster.Whole}
	fleet[0].GPUs = 2
	booked := traced(vm("booked", 1, gib), seconds(100), 1)
	booked.Usage.Times[0], booked.Needs = seconds(30), gpu
	result := run(t, sim.Config{Hosts: fleet, VMs: []sim.VM{booked}, Batch: sim.Batch{Policy: scheduler(t, "fifo"), Jobs: []workload.Job{
		{ID: "first", Runtime: seconds(50), Size: size(1, gib), Needs: gpu},
		{ID: "second", Submit: seconds(10), Runtime: seconds(40), Size: size(1, gib), Needs: gpu},
	}}})
	if j := result.Records.Jobs[1]; result.JobRestarts != 1 || j.Start != seconds(50) || j.GPUs != 0b01 {
		t.Errorf("%d restarts, and %+v", result.JobRestarts, j)
	}
}

func TestALogWithALongQueueRunsAsUnderSchedule(t *testing.T) {
	fleet, rng := hosts(2, 8, 64*gib), rand.New(rand.NewPCG(1, 2))
	fleet[0].KeepOn, fleet[1].KeepOn = true, true
	var jobs []workload.Job
	for i := range 600 {
		user := rng.IntN(8)
		jobs = append(jobs, workload.Job{
			ID: strconv.Itoa(i), User: strconv.Itoa(user), Submit: time.Duration(i) * time.Second,
			Runtime: time.Duration(1+rng.IntN(4<<user)) * time.Second, Expected: time.Hour, Size: size(1<<rng.IntN(4), gib),
		})
	}
	for _, name := range []string{"best", "easy++"} {
		want, err := schedule.Run(t.Context(), &schedule.Problem{Hosts: fleet, Jobs: jobs, Bounded: true}, scheduler(t, name))
		if err != nil {
			t.Fatal(err)
		}
		got := run(t, sim.Config{Hosts: fleet, Interval: 24 * time.Hour, Batch: sim.Batch{Jobs: jobs, Log: true, Policy: scheduler(t, name)}})
		for i, end := range want.Ends {
			if j := got.Records.Jobs[i]; j.Start != end.Start {
				t.Fatalf("%s: got %+v, want %+v", name, j, end)
			}
		}
	}
}
