package sim_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

func spanningJobs(seed uint64) ([]workload.Job, []cluster.Host) {
	rng := rand.New(rand.NewPCG(seed, 13))
	jobs, c := oracle.Jobs(rng, 24)
	for i := range jobs {
		j := &jobs[i]
		j.Submit, j.Runtime, j.Deadline = j.Submit*time.Second, j.Runtime*time.Second, j.Deadline*time.Second
	}
	return jobs, oracle.Span(rng, jobs, c.Hosts)
}

func TestJobsSpanAsUnderSchedule(t *testing.T) {
	for seed := range uint64(40) {
		jobs, fleet := spanningJobs(seed)
		for i := range fleet {
			fleet[i].KeepOn = true
		}
		for _, name := range []string{"sjf", "packer", "easy", "conservative", "wfp3", "best"} {
			want, err := schedule.Run(t.Context(), &schedule.Problem{Hosts: fleet, Jobs: jobs}, scheduler(t, name))
			if err != nil {
				t.Fatal(err)
			}
			got := run(t, sim.Config{Hosts: fleet, Interval: time.Hour, Batch: sim.Batch{Jobs: jobs, Policy: scheduler(t, name)}})
			for i, end := range want.Ends {
				j := got.Records.Jobs[i]
				if j.Outcome != string(end.Outcome) || end.Host != cluster.NoHost && (j.Host != fleet[end.Host].ID || j.Start != end.Start || j.Finish != end.Finish) ||
					len(end.Parts) > 1 && !slices.EqualFunc(j.Parts, end.Parts, func(a sim.JobPart, b schedule.Part) bool { return a.Host == fleet[b.Host].ID && a.GPUs == b.GPUs }) {
					t.Fatalf("seed %d, %s: got %+v, want %+v", seed, name, j, end)
				}
			}
		}
	}
}

func TestSpanningJobsOutliveFailuresAndBoots(t *testing.T) {
	for seed := range uint64(60) {
		jobs, fleet := spanningJobs(seed)
		for i := range fleet {
			fleet[i].FailureRate, fleet[i].Power.Boot.Time = 0.02, 2*time.Second
		}
		got := run(t, sim.Config{
			Hosts: fleet, Seed: seed, Interval: 3 * time.Second, Failures: sim.Failures{Repair: 5 * time.Second}, Checkpoints: sim.Checkpoints{Every: time.Second},
			Batch: sim.Batch{Jobs: jobs, Policy: scheduler(t, []string{"easy", "conservative", "best"}[seed%3])},
		})
		if got.JobsUnfinished > 0 {
			t.Errorf("seed %d: %d jobs never ended", seed, got.JobsUnfinished)
		}
	}
}

func TestOneFailureStopsAllOfAJob(t *testing.T) {
	for _, c := range []struct {
		saves               sim.Checkpoints
		start, finish, lost float64
	}{
		{sim.Checkpoints{}, 50, 150, 50},
		// Two checkpoints take 44 s, and then 60 s of work and two more are left.
		{sim.Checkpoints{Every: seconds(20), Takes: seconds(2)}, 0, 114, 6},
	} {
		fleet := hosts(3, 4, 8*gib)
		for i := range fleet {
			fleet[i].KeepOn = true
		}
		job := workload.Job{ID: "wide", Runtime: seconds(100), Size: size(8, gib), Nodes: 2}
		job.Size[cluster.Storage] = 2 * gib
		config := sim.Config{
			Hosts: fleet, Checkpoints: c.saves, Failures: sim.Failures{Trace: []sim.Failure{{Host: 1, At: seconds(50), Lasts: time.Hour}}},
			Batch: sim.Batch{Policy: scheduler(t, "fifo"), Jobs: []workload.Job{job}},
		}
		got := run(t, config)
		j := got.Records.Jobs[0]
		if got.JobRestarts != 1 || j.Start.Seconds() != c.start || j.Finish.Seconds() != c.finish || j.Parts[1].Host != fleet[2].ID || math.Abs(got.LostWork-c.lost*8*fleet[0].CoreSpeed()) > 1e-3 {
			t.Errorf("%+v: %d restarts, %g lost, and %+v", c.saves, got.JobRestarts, got.LostWork, j)
		}
		// The parts' VMs change shape, and must still add up to the job.
		config.Hosts, config.Failures.Trace[0].Lasts = hosts(2, 8, 8*gib), time.Hour
		config.Hosts[0].KeepOn, config.Hosts[1].KeepOn, config.Failures.Trace[0].Host, config.Batch.Jobs[0].Nodes = true, true, 0, 0
		if whole := run(t, config); math.Abs(whole.Storage.Asked-got.Storage.Asked) > 1e-6 || got.Storage.Asked == 0 {
			t.Errorf("the storage is %g, and on one host %g", got.Storage.Asked, whole.Storage.Asked)
		}
	}
}

func TestAVMDisplacesAllOfAJob(t *testing.T) {
	booked := traced(vm("booked", 1, 6*gib), seconds(100), 1)
	booked.Usage.Times[0] = seconds(30)
	got := run(t, sim.Config{Hosts: hosts(2, 4, 8*gib), VMs: []sim.VM{booked}, Batch: sim.Batch{Policy: scheduler(t, "fifo"), Jobs: []workload.Job{
		{ID: "wide", Runtime: seconds(50), Size: size(4, 8*gib), Nodes: 2},
	}}})
	if j := got.Records.Jobs[0]; got.JobRestarts != 1 || got.VMsRejected != 0 || j.Start != seconds(100) || len(j.Parts) != 2 {
		t.Errorf("%d restarts, and %+v", got.JobRestarts, j)
	}
}

// pauser runs nothing from 30 s to 70 s.
type pauser struct{}

func (pauser) pauses(s *schedule.State) bool { return s.Now >= seconds(30) && s.Now < seconds(70) }

func (p pauser) Choose(s *schedule.State) (schedule.Action, error) {
	if p.pauses(s) {
		return schedule.Wait(), nil
	}
	return s.Startable[0], nil
}

func (p pauser) Suspend(s *schedule.State) (jobs []int, recall time.Duration) {
	if !p.pauses(s) {
		return nil, seconds(30)
	}
	for _, r := range s.Running {
		jobs = append(jobs, r.Index)
	}
	return jobs, seconds(70)
}

func TestASuspendedJobKeepsAllItsWork(t *testing.T) {
	fleet := hosts(2, 4, 8*gib)
	fleet[0].KeepOn, fleet[1].KeepOn = true, true
	got := run(t, sim.Config{Hosts: fleet, Batch: sim.Batch{Policy: pauser{}, Jobs: []workload.Job{{ID: "j", Runtime: seconds(100), Size: size(8, gib), Nodes: workload.AnyNodes}}}})
	if j := got.Records.Jobs[0]; j.Start != 0 || j.Finish != seconds(140) || got.JobRestarts != 0 || got.LostWork != 0 {
		t.Errorf("%d restarts, %g lost, and %+v", got.JobRestarts, got.LostWork, j)
	}
}
