package schedule

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/workload"
)

func oracleProblem(seed uint64, count int) (*Problem, oracle.Calendar) {
	jobs, c := oracle.Jobs(rand.New(rand.NewPCG(seed, 13)), count)
	return &Problem{Hosts: c.Hosts, Jobs: jobs, Goal: []Goal{Slowdown, Deadlines}[seed%2]}, c
}

func slotsOf(ends []End) (slots []cluster.Slot) {
	for _, end := range ends {
		slots = append(slots, cluster.Slot{Host: end.Host, Start: end.Start, GPUs: end.GPUs})
	}
	return slots
}

// fitsSomewhere asks the oracle whether a job could run from a start, beside the other slots.
func fitsSomewhere(c oracle.Calendar, slots []cluster.Slot, job int, start time.Duration) bool {
	for host := range c.Hosts {
		if len(c.SlotsOn(slots, job, host, start)) > 0 {
			return true
		}
	}
	return false
}

func TestEveryPolicyPassesTheOracle(t *testing.T) {
	testenv.Long(t)
	seen := map[Outcome]int{}
	for seed := range uint64(40) {
		p, c := oracleProblem(seed, 24)
		results := map[string]Result{"offline": sure(Offline(t.Context(), p, OfflineOptions{Effort: 0.01})).Result}
		p.MaxWait = time.Duration(seed % 3)
		for _, d := range Policies() {
			if strings.HasPrefix(d.Summary, "for carbon or cost") { // It needs a grid.
				continue
			}
			results[d.Name] = runSpec(t, p, d.Name)
		}
		none := slices.Repeat([]cluster.Slot{{Host: cluster.NoHost}}, len(p.Jobs))
		for job := range p.Jobs {
			never := !fitsSomewhere(c, none, job, 0)
			for name, r := range results {
				end := r.Ends[job]
				if seen[end.Outcome]++; never != (end.Outcome == Rejected) || (end.Reason != "") != (end.Host == cluster.NoHost) {
					t.Fatalf("seed %d, %s: job %d ends as %+v; that it can never run is %v", seed, name, job, end, never)
				}
			}
		}
		for name, r := range results {
			if job := c.Misfit(slotsOf(r.Ends)); job >= 0 {
				t.Fatalf("seed %d, %s: job %d does not fit as %+v", seed, name, job, r.Ends[job])
			}
		}
	}
	if len(seen) != 4 {
		t.Errorf("the cases reach only %v", seen)
	}
}

func TestAJobWaitsOnlyWhileTheOracleFindsNoRoom(t *testing.T) {
	for seed := range uint64(60) {
		p, c := oracleProblem(2*seed, 24)
		ends := runSpec(t, p, "sjf").Ends
		for job, end := range ends {
			instant := c
			instant.Requests = slices.Clone(c.Requests)
			instant.Requests[job].Finish = c.Requests[job].Start + 1
			for at := p.Jobs[job].Submit; at < end.Start; at++ {
				if fitsSomewhere(instant, slotsOf(ends), job, at) {
					t.Fatalf("seed %d: job %d fits at %d, and starts at %d", seed, job, at, end.Start)
				}
			}
		}
	}
}

// promises is easy, and notes the first reservation of each job that heads the queue.
type promises map[int]time.Duration

func (p promises) Choose(s *State) (Action, error) {
	if _, made := p[s.Waiting[0].Index]; !made {
		p[s.Waiting[0].Index] = s.Reserve(0).At
	}
	return easy(s), nil
}

func TestBackfillingKeepsEveryReservation(t *testing.T) {
	for seed := range uint64(300) {
		p, _ := oracleProblem(2*seed, 40)
		promised := promises{}
		ends := sure(Run(t.Context(), p, promised)).Ends
		for job, at := range promised {
			if ends[job].Start != at {
				t.Fatalf("seed %d: job %d is reserved for %d, and starts at %d", seed, job, at, ends[job].Start)
			}
		}
	}
}

func TestBackfillingUsesAnyGPUThatTheReservationCanSpare(t *testing.T) {
	p := &Problem{Hosts: []cluster.Host{{ID: "h", Size: cluster.Resources{8 * cluster.Core}, GPUs: 4}}}
	for i, j := range []struct{ gpus, runtime int64 }{{2, 10}, {3, 10}, {1, 50}, {1, 50}} {
		needs := &cluster.Needs{GPU: j.gpus * cluster.Whole}
		p.Jobs = append(p.Jobs, workload.Job{ID: strconv.Itoa(i), Runtime: time.Duration(j.runtime), Size: cluster.Resources{cluster.Core}, Needs: needs})
	}
	want := []cluster.Slot{{GPUs: 0b0011}, {Start: 10, GPUs: 0b1011}, {GPUs: 0b0100}, {Start: 20, GPUs: 0b0001}}
	if got := slotsOf(runSpec(t, p, "easy").Ends); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheOfflineBoundHoldsWithNeeds(t *testing.T) {
	for seed := range uint64(40) {
		p, _ := oracleProblem(seed, 16)
		// With no search the plan is poor, so a bound that is too high is not hidden by it.
		bound := sure(Offline(t.Context(), p, OfflineOptions{Effort: 1e-9})).Bound
		if searched := sure(Offline(t.Context(), p, OfflineOptions{Effort: 0.05})); bound > p.Loss(&searched.Result)+1e-6 {
			t.Errorf("seed %d: the bound %v is above the loss %v", seed, bound, p.Loss(&searched.Result))
		}
	}
}

func TestARejectionGivesTheFiltersReason(t *testing.T) {
	size := cluster.Resources{4 * cluster.Core}
	hosts := []cluster.Host{{ID: "a", Size: size, GPUs: 1, GPUModel: "T4"}, {ID: "b", Size: size, GPUs: 2, GPUModel: "T4"}}
	for want, needs := range map[string]cluster.Needs{
		"it needs 3 of gpu, and there is at most 2":         {GPU: 3 * cluster.Whole},
		"it needs 1 of licence, and there is at most 0":     {Named: cluster.Amounts{{Name: "licence", Amount: cluster.Whole}}},
		"no host can run it: a has no GPU of the model A10": {GPU: 1, GPUModels: []string{"A10"}},
		"no host can run it: a has no label rack=r1":        {Where: cluster.Labels{"rack": "r1"}},
	} {
		p := &Problem{Hosts: hosts, Jobs: []workload.Job{{ID: "j", Runtime: 1, Size: size, Needs: &needs}}}
		if got := runSpec(t, p, "fifo").Ends[0].Reason; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
