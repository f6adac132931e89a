package study

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/workload"
)

// The ISAPS paper's tables 2 and 3, as CPU units, GiB of memory and GiB of storage.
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

// ISAPSRuns is how many runs each of the paper's figures is the mean of.
const ISAPSRuns = 6

const isapsFleet = 100

// ISAPSCase is one point of the paper's figures.
type ISAPSCase struct {
	// VMs is how many jobs it takes, of those that last longer than Minutes.
	VMs, Minutes int
	// FailureRate is the most that a host has, in a minute.
	FailureRate float64
}

// Problem takes one stretch of a log, and turns its jobs into the VM types, in equal quantiles of their processors.
func (c ISAPSCase) Problem(log []workload.Request, run int) (*place.Problem, error) {
	log = slices.DeleteFunc(slices.Clone(log), func(r workload.Request) bool { return r.Duration() <= time.Duration(c.Minutes)*time.Minute })
	slices.SortStableFunc(log, func(a, b workload.Request) int { return cmp.Compare(a.Start, b.Start) })
	stretch := len(log) / ISAPSRuns
	if len(log) < c.VMs || run > 0 && stretch < c.VMs {
		return nil, fmt.Errorf("the log has only %d jobs over %d minutes, and a run takes %d", len(log), c.Minutes, c.VMs)
	}
	p, draws := &place.Problem{Unit: time.Minute, Requests: log[run*stretch:][:c.VMs]}, rand.New(rand.NewPCG(uint64(run), 0))
	for h := range isapsFleet {
		p.Hosts = append(p.Hosts, cluster.Host{ID: fmt.Sprint(h), Size: isapsSize(isapsHosts[h%len(isapsHosts)]), FailureRate: c.FailureRate * draws.Float64()})
	}
	slices.SortStableFunc(p.Requests, func(a, b workload.Request) int { return cmp.Compare(a.Size[cluster.CPU], b.Size[cluster.CPU]) })
	for i := range p.Requests {
		r := &p.Requests[i]
		length := (r.Duration() + time.Minute - 1).Truncate(time.Minute)
		r.Start, r.Size = r.Start.Truncate(time.Minute), isapsSize(isapsVMs[i*len(isapsVMs)/c.VMs])
		r.Finish = r.Start + length
	}
	p.Allowed = func(request, host int) bool { return vmClass(request, c.VMs) == hostClass(host) }
	return p, nil
}

// Each three VM types go to two host types.
func vmClass(vm, vms int) int { return vm * len(isapsVMs) / vms / 3 }
func hostClass(host int) int  { return host % len(isapsHosts) / 2 }

func isapsSize(row [3]float64) cluster.Resources {
	return cluster.Resources{int64(row[0]) * cluster.Core, int64(row[1] * float64(cluster.GiB)), int64(row[2]) * cluster.GiB}
}
