package sim_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/workload"
)

func hourly(values ...float64) workload.Signal {
	s := workload.Signal{Values: values, Foreseen: true}
	for i := range values {
		s.Times = append(s.Times, time.Duration(i)*time.Hour)
	}
	return s
}

func dueJob(length, deadline int) workload.Job {
	return workload.Job{
		ID: fmt.Sprint(length, deadline), Size: size(1, 0),
		Runtime: time.Duration(length) * time.Hour, Deadline: time.Duration(deadline) * time.Hour,
	}
}

// shifted runs jobs on one core, which takes a kW when busy and nothing otherwise.
func shifted(t *testing.T, spec string, carbon workload.Signal, jobs ...workload.Job) sim.Result {
	t.Helper()
	policy, err := schedule.New(spec, 1)
	if err != nil {
		t.Fatal(err)
	}
	fleet := hosts(1, 1, gib)
	fleet[0].Power = cluster.Power{Curve: []float64{0, 1000}}
	return run(t, sim.Config{Hosts: fleet, Tariff: sim.Tariff{Carbon: carbon}, Batch: sim.Batch{Jobs: jobs, Goal: schedule.Carbon, Policy: policy}})
}

func TestEachPolicyShiftsAJobAsItsRuleSays(t *testing.T) {
	script := filepath.Join(t.TempDir(), "p.star")
	if err := os.WriteFile(script, []byte(`
def pick(jobs, cluster):
    if cluster.carbon_at(cluster.now + 3600) < cluster.carbon and cluster.watts == 0:
        return wait_until(cluster.now + 3600)
    start_on(cluster.hosts[0])
    return jobs[0]`), 0o600); err != nil {
		t.Fatal(err)
	}
	for spec, grams := range map[string][2]float64{
		"edf": {900, 450}, "best": {450, 450}, "lowest-window": {450, 450}, "threshold:quantile=10%": {700, 450}, "suspend-resume": {300, 300}, script: {700, 450},
	} {
		r := shifted(t, spec, hourly(500, 400, 100, 600, 200, 250, 900), dueJob(2, 7))
		near(t, spec, 1000*r.CarbonKg, grams[0])
		near(t, spec+": the charge", 1000*r.Shifting.Jobs, grams[0])
		near(t, spec+": on arrival", 1000*r.Shifting.OnArrival, 900)
		near(t, spec+": the bound", 1000*r.Shifting.Bound, grams[1])
	}
}

func TestAJobMayWaitForDays(t *testing.T) {
	r := shifted(t, "best", hourly(append(slices.Repeat([]float64{500}, 70), 100)...), dueJob(1, 80))
	near(t, "grams", 1000*r.CarbonKg, 100)
}

// leastCarbon tries every start on the hour, of jobs that share one core.
func leastCarbon(rates []float64, jobs []workload.Job, busy uint) float64 {
	if len(jobs) == 0 {
		return 0
	}
	least, length := math.Inf(1), int(jobs[0].Runtime.Hours())
	for start := 0; start+length <= int(jobs[0].Deadline.Hours()); start++ {
		if hours := uint(1<<length-1) << start; hours&busy == 0 {
			sum := leastCarbon(rates, jobs[1:], busy|hours)
			for _, rate := range rates[start : start+length] {
				sum += rate
			}
			least = min(least, sum)
		}
	}
	return least
}

func TestBestMeetsDeadlinesAndTheBoundIsTrue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var found, optimal, bound float64
	for range 200 {
		rates, jobs := make([]float64, 12), make([]workload.Job, 2+random.IntN(3))
		for i := range rates {
			rates[i] = float64(50 + random.IntN(500))
		}
		for i := range jobs {
			jobs[i] = dueJob(1+random.IntN(3), 3+random.IntN(10))
		}
		least := leastCarbon(rates, jobs, 0) / 1000
		if math.IsInf(least, 1) {
			continue
		}
		r := shifted(t, "best", hourly(rates...), jobs...)
		if r.DeadlinesMissed > 0 || r.JobsFinished != len(jobs) || r.Shifting.Bound > least+1e-9 {
			t.Fatalf("%v under %v: %d late, and a bound of %g where the least is %g", jobs, rates, r.DeadlinesMissed, r.Shifting.Bound, least)
		}
		found, optimal, bound = found+r.CarbonKg, optimal+least, bound+r.Shifting.Bound
	}
	if t.Log(found, optimal, bound); found > 1.03*optimal || bound < 0.97*optimal {
		t.Errorf("best takes %g kg and the bound is %g, where the least is %g", found, bound, optimal)
	}
}

func TestAJobIsChargedForItsCheckpointsAndNotForABoot(t *testing.T) {
	fleet := hosts(1, 1, gib)
	fleet[0].Power = cluster.Power{Curve: []float64{0, 1000}}
	fleet[0].Power.Boot.Time = 10 * time.Minute
	r := run(t, sim.Config{
		Hosts: fleet, Tariff: sim.Tariff{Carbon: hourly(500, 500, 100)}, Checkpoints: sim.Checkpoints{Every: 30 * time.Minute, Takes: 6 * time.Minute},
		Batch: sim.Batch{Jobs: []workload.Job{dueJob(1, 9)}, Goal: schedule.Carbon, Policy: scheduler(t, "best")},
	})
	near(t, "starts", float64(r.HostStarts), 1)
	near(t, "the charge", 1000*r.Shifting.Jobs, 110)
	near(t, "on arrival", 1000*r.Shifting.OnArrival, 550)
	near(t, "the bound", 1000*r.Shifting.Bound, 110)
}

// counted counts the decisions of a policy.
type counted struct {
	schedule.Policy
	calls int
}

func (c *counted) Choose(s *schedule.State) (schedule.Action, error) {
	c.calls++
	return c.Policy.Choose(s)
}

func (c *counted) Recall(s *schedule.State) time.Duration {
	return c.Policy.(schedule.Recaller).Recall(s)
}

func TestAJobThatOverrunsDoesNotMakeBestPlanEverySecond(t *testing.T) {
	jobs := []workload.Job{dueJob(5, 1), dueJob(1, 2), dueJob(1, 99)}
	jobs[0].Expected, jobs[0].Size, jobs[1].Size = time.Hour, size(2, 0), size(2, 0)
	policy := &counted{Policy: scheduler(t, "best")}
	r := run(t, sim.Config{
		Hosts: hosts(1, 3, gib), Tariff: sim.Tariff{Carbon: hourly(append(slices.Repeat([]float64{500}, 9), 100)...)},
		Batch: sim.Batch{Jobs: jobs, Goal: schedule.Carbon, Policy: policy},
	})
	if next := r.Records.Jobs[1].Start; policy.calls > 300 || next != 5*time.Hour {
		t.Errorf("%d decisions, and the next job starts at %v", policy.calls, next)
	}
}

func TestBestAllowsForTheOverrunsThatItHasSeen(t *testing.T) {
	first, second := dueJob(2, 20), dueJob(2, 8)
	first.Expected, first.Deadline, second.Expected, second.Submit = time.Hour, 0, time.Hour, 3*time.Hour
	if r := shifted(t, "best", hourly(9, 9, 9, 9, 8, 7, 6, 5, 9), first, second); r.DeadlinesMissed > 0 || r.CarbonKg > 0.0291 {
		t.Errorf("%d late, with %g kg", r.DeadlinesMissed, r.CarbonKg)
	}
}
