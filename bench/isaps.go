package main

import (
	"cmp"
	"fmt"

	"github.com/tonnage/tonnage/internal/study"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

func isapsSuite(b *bench) {
	log, _, err := trace.Requests(b.sharedFile("data/swf/LLNL-Thunder-2007-1.1-cln.swf.gz"), trace.RequestOptions{})
	b.must(err)
	all := []string{"isaps", "isaps:hosts=one-by-one", "random", "round-robin", "list", "fcfs", "best-fit", "lpt", "best"}
	type sweep struct {
		cases    []study.ISAPSCase
		policies []string
	}
	b.note("means of six runs", "%8s %9s %9s %9s %9s %9s %9s %5s", "unplaced", "imbalance", "makespan", "capacity", "satisfact", "satisfied", "usability", "hosts")
	for _, s := range []sweep{
		{[]study.ISAPSCase{{VMs: 400, Minutes: 10}, {VMs: 400, Minutes: 30}, {VMs: 400, Minutes: 50}, {VMs: 400, Minutes: 80}}, all},
		{[]study.ISAPSCase{{VMs: 200, Minutes: 10}, {VMs: 600, Minutes: 10}, {VMs: 800, Minutes: 10}, {VMs: 1000, Minutes: 10}}, all},
		{[]study.ISAPSCase{{VMs: 400, Minutes: 10}}, []string{"isaps:psi=0", "isaps:psi=0.2", "isaps:psi=0.4", "isaps:psi=0.6", "isaps:psi=0.8", "isaps:psi=1"}},
		{[]study.ISAPSCase{{VMs: 400, Minutes: 10, FailureRate: 1e-6}, {VMs: 400, Minutes: 10, FailureRate: 1e-5}, {VMs: 400, Minutes: 10, FailureRate: 1e-4}}, []string{"isaps", "isaps:psi=0", "list", "lpt"}},
	} {
		for _, c := range s.cases {
			for _, policy := range s.policies {
				b.isapsPoint(log.Requests, c, policy)
			}
		}
	}
}

func (b *bench) isapsPoint(jobs []workload.Request, c study.ISAPSCase, spec string) {
	var mean [8]float64
	for run := range study.ISAPSRuns {
		policy, err := place.New(spec, uint64(run+1))
		b.must(err)
		problem, err := c.Problem(jobs, run)
		b.must(err)
		r, err := place.Solve(b.ctx, problem, policy, place.Options{Effort: 0.1})
		b.must(cmp.Or(err, b.ctx.Err()))
		for i, x := range []float64{
			float64(len(r.Unplaced)), r.Imbalance, r.Makespan, r.CapacityMakespan,
			r.SatisfactionMakespan, r.Satisfied, r.Usability, float64(r.HostsUsed),
		} {
			mean[i] += x / study.ISAPSRuns
		}
	}
	b.note(fmt.Sprintf("%d VMs over %d min, failures %g: %s", c.VMs, c.Minutes, c.FailureRate, spec),
		"%8.1f %9.5f %9.0f %9.0f %9.2f %9.3f %9.3f %5.1f", mean[0], mean[1], mean[2], mean[3], mean[4], mean[5], mean[6], mean[7])
}
