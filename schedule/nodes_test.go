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
	"github.com/tonnage/tonnage/workload"
)

func equalNodes(count int, size cluster.Resources) (hosts []cluster.Host) {
	for h := range count {
		hosts = append(hosts, cluster.Host{ID: "n" + strconv.Itoa(h), Size: size})
	}
	return hosts
}

func TestWhereOnlyCoresBindNodesAreAPool(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var jobs []workload.Job
	for i := range 700 {
		runtime := time.Duration(1+rng.IntN(900)) * time.Second
		jobs = append(jobs, workload.Job{
			ID: strconv.Itoa(i), User: strconv.Itoa(rng.IntN(5)), Submit: time.Duration(i) * 20 * time.Second, Nodes: workload.AnyNodes,
			Runtime: runtime, Expected: runtime * time.Duration(1+rng.IntN(3)), Size: cluster.Resources{int64(1+rng.IntN(2<<rng.IntN(6))) * cluster.Core},
		})
	}
	pool := &Problem{Hosts: equalNodes(1, cluster.Resources{64 * cluster.Core}), Jobs: jobs, Bounded: true}
	nodes := &Problem{Hosts: equalNodes(16, cluster.Resources{4 * cluster.Core}), Jobs: jobs, Bounded: true}
	// Needs that ask for nothing have the real hosts answer every question.
	asked := &Problem{Hosts: nodes.Hosts, Jobs: slices.Clone(jobs), Bounded: true}
	asked.Jobs[0].Needs = new(cluster.Needs)
	for _, name := range []string{"fcfs", "sjf", "tetris", "easy", "easy++", "conservative:depth=50", "wfp3", "f1", "best"} {
		want := runSpec(t, pool, name).Ends
		for _, p := range []*Problem{nodes, asked} {
			if p == asked && name == "best" { // To it, that job is of another kind.
				continue
			}
			if !slices.EqualFunc(runSpec(t, p, name).Ends, want, func(a, b End) bool { return a.Start == b.Start && a.Outcome == b.Outcome }) {
				t.Errorf("%s differs from the pool; the hosts were asked: %v", name, p == asked)
			}
		}
	}
}

func spanningProblem(seed uint64, count int) *Problem {
	p, _ := oracleProblem(seed, count)
	p.Hosts = oracle.Span(rand.New(rand.NewPCG(seed, 14)), p.Jobs, p.Hosts)
	return p
}

// Every result has passed [cluster.CheckBookings], part by part.
func TestEveryPolicySpansWithinTheRule(t *testing.T) {
	spanned := 0
	for seed := range uint64(60) {
		p := spanningProblem(seed, 30)
		p.MaxWait = time.Duration(seed % 3)
		for _, d := range Policies() {
			if strings.HasPrefix(d.Summary, "for carbon or cost") { // It needs a grid.
				continue
			}
			r := runSpec(t, p, d.Name)
			if r.Scheduled+r.Postponed+r.Missed+r.Rejected != len(p.Jobs) {
				t.Fatalf("seed %d, %s: some jobs never ended", seed, d.Name)
			}
			for i, end := range r.Ends {
				var gpus int
				for _, part := range end.Parts {
					gpus += len(part.GPUs.Indices())
				}
				if wanted, _ := p.Jobs[i].Needs.Devices(); end.Host != cluster.NoHost && gpus < wanted {
					t.Fatalf("seed %d, %s: job %d has %d of %d GPUs", seed, d.Name, i, gpus, wanted)
				}
				spanned += min(len(end.Parts)/2, 1)
			}
		}
	}
	if spanned < 1000 {
		t.Errorf("only %d jobs spanned hosts", spanned)
	}
}

func TestBackfillingKeepsAReservationOfNodes(t *testing.T) {
	for seed := range uint64(200) {
		p, promised := spanningProblem(2*seed, 40), promises{}
		ends := sure(Run(t.Context(), p, promised)).Ends
		for job, at := range promised {
			if ends[job].Start != at {
				t.Fatalf("seed %d: job %d is reserved for %d, and starts at %d", seed, job, at, ends[job].Start)
			}
		}
	}
}

func TestAJobTakesFewHostsOfOneSite(t *testing.T) {
	p := &Problem{Hosts: equalNodes(4, cluster.Resources{8 * cluster.Core, 8 * cluster.GiB})}
	p.Hosts[3].Labels = cluster.Labels{cluster.SiteLabel: "far"}
	for i, j := range []struct {
		cores, memory int64
		nodes         int
	}{{6, 1, 0}, {10, 2, workload.AnyNodes}, {32, 1, workload.AnyNodes}, {4, 1, 4}, {18, 1, 2}, {9, 1, 0}} {
		p.Jobs = append(p.Jobs, workload.Job{ID: strconv.Itoa(i), Runtime: 1, Nodes: j.nodes, Size: cluster.Resources{j.cores * cluster.Core, j.memory * cluster.GiB}})
	}
	ends := runSpec(t, p, "fcfs").Ends
	if parts := ends[1].Parts; len(parts) != 2 || parts[0].Host != 0 || parts[1].Size[cluster.CPU] != 8*cluster.Core {
		t.Errorf("the parts are %+v", parts)
	}
	for i, want := range []string{
		"it needs 32 cores, and no site has room for more than 24 with their share of the rest",
		"it needs 4 hosts, and no site has room for more than 3 of its parts",
		"for each of its 2 parts, it needs 9 cores of cpu, and there is at most 8 cores",
		"it needs 9 cores of cpu, and there is at most 8 cores",
	} {
		if got := ends[2+i].Reason; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
