package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

// The paper's tables 2 and 3, as CPU units, GiB of memory and GiB of storage.
var (
	isapsVMs = [][3]float64{
		{2, 1.8, 180}, {3, 2.4, 240}, {3, 3, 300}, {12, 7.5, 500}, {14, 18, 1024}, {24, 36, 1000},
		{50, 70, 2050}, {9, 8, 870}, {20, 28, 2020}, {4, 2.6, 400}, {30, 54, 1400}, {2, 1.7, 180},
	}
	isapsHosts = [][3]float64{
		{16, 30, 1024}, {64, 135, 2048}, {14, 27, 3072}, {98, 180, 3072},
		{65, 140, 4096}, {260, 500, 4096}, {130, 200, 4096}, {600, 1024, 6144},
	}
)

const isapsRuns, isapsFleet = 6, 100

// isapsCase is one point of the paper's figures.
type isapsCase struct {
	vms, minutes int     // how many jobs, of those that last longer than this
	failureRate  float64 // the most that a host has, in a minute
}

func isapsSuite(b *bench) {
	log, _, err := trace.Requests(b.sharedFile("data/swf/LLNL-Thunder-2007-1.1-cln.swf.gz"), trace.RequestOptions{})
	b.must(err)
	slices.SortStableFunc(log.Requests, func(a, b workload.Request) int { return cmp.Compare(a.Start, b.Start) })
	all := []string{"isaps", "isaps:hosts=one-by-one", "random", "round-robin", "list", "fcfs", "best-fit", "lpt", "best"}
	type sweep struct {
		cases    []isapsCase
		policies []string
	}
	b.note("means of six runs", "%8s %9s %9s %9s %9s %9s %9s %5s", "unplaced", "imbalance", "makespan", "capacity", "satisfact", "satisfied", "usability", "hosts")
	for _, s := range []sweep{
		{[]isapsCase{{400, 10, 0}, {400, 30, 0}, {400, 50, 0}, {400, 80, 0}}, all},
		{[]isapsCase{{200, 10, 0}, {600, 10, 0}, {800, 10, 0}, {1000, 10, 0}}, all},
		{[]isapsCase{{400, 10, 0}}, []string{"isaps:psi=0", "isaps:psi=0.2", "isaps:psi=0.4", "isaps:psi=0.6", "isaps:psi=0.8", "isaps:psi=1"}},
		{[]isapsCase{{400, 10, 1e-6}, {400, 10, 1e-5}, {400, 10, 1e-4}}, []string{"isaps", "isaps:psi=0", "list", "lpt"}},
	} {
		for _, c := range s.cases {
			for _, policy := range s.policies {
				b.isapsPoint(log.Requests, c, policy)
			}
		}
	}
}

func (b *bench) isapsPoint(jobs []workload.Request, c isapsCase, spec string) {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(r workload.Request) bool { return r.Duration() <= time.Duration(c.minutes)*time.Minute })
	if len(jobs) < isapsRuns*c.vms {
		b.must(fmt.Errorf("the log has only %d jobs over %d minutes", len(jobs), c.minutes))
	}
	var mean [8]float64
	for run := range isapsRuns {
		policy, err := place.New(spec, uint64(run+1))
		b.must(err)
		first := run * (len(jobs) / isapsRuns)
		r, err := place.Solve(b.ctx, c.problem(jobs[first:first+c.vms], run), policy, place.Options{Effort: 0.1})
		b.must(cmp.Or(err, b.ctx.Err()))
		for i, x := range []float64{
			float64(len(r.Unplaced)), r.Imbalance, r.Makespan, r.CapacityMakespan,
			r.SatisfactionMakespan, r.Satisfied, r.Usability, float64(r.HostsUsed),
		} {
			mean[i] += x / isapsRuns
		}
	}
	b.note(fmt.Sprintf("%d VMs over %d min, failures %g: %s", c.vms, c.minutes, c.failureRate, spec),
		"%8.1f %9.5f %9.0f %9.0f %9.2f %9.3f %9.3f %5.1f", mean[0], mean[1], mean[2], mean[3], mean[4], mean[5], mean[6], mean[7])
}

// problem turns jobs into the VM types, in equal quantiles of their processors. Each
// three VM types go to two host types.
func (c isapsCase) problem(jobs []workload.Request, run int) *place.Problem {
	p, draws := &place.Problem{Unit: time.Minute, Requests: slices.Clone(jobs)}, rand.New(rand.NewPCG(uint64(run), 0))
	for h := range isapsFleet {
		p.Hosts = append(p.Hosts, cluster.Host{ID: fmt.Sprint(h), Size: isapsSize(isapsHosts[h%len(isapsHosts)]), FailureRate: c.failureRate * draws.Float64()})
	}
	slices.SortStableFunc(p.Requests, func(a, b workload.Request) int { return cmp.Compare(a.Size[cluster.CPU], b.Size[cluster.CPU]) })
	for i := range p.Requests {
		r, kind := &p.Requests[i], i*len(isapsVMs)/len(jobs)
		length := (r.Duration() + time.Minute - 1).Truncate(time.Minute)
		r.Start, r.Size = r.Start.Truncate(time.Minute), isapsSize(isapsVMs[kind])
		r.Finish = r.Start + length
	}
	p.Allowed = func(request, host int) bool { return request*len(isapsVMs)/len(jobs)/3 == host%len(isapsHosts)/2 }
	return p
}

func isapsSize(row [3]float64) cluster.Resources {
	return cluster.Resources{int64(row[0]) * cluster.Core, int64(row[1] * float64(cluster.GiB)), int64(row[2]) * cluster.GiB}
}
