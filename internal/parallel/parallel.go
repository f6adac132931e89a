// Package parallel spreads independent jobs over all cores.
package parallel

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls job for 0 to n-1, one call a core at a time. Every job runs, and the
// error is that of the lowest index, so it does not depend on the number of cores.
func Each(n int, job func(i int) error) error {
	errs := make([]error, n)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				errs[i] = job(i)
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

// stretch is how many light items, of some tens of nanoseconds each, repay waking another core.
const stretch = 4096

// Stretches calls job for ranges of light items that together cover 0 to n-1. Only a long
// list is spread over the cores.
func Stretches(n int, job func(from, to int)) {
	if n < 4*stretch {
		job(0, n)
		return
	}
	var next atomic.Int64
	work := func() {
		for to := int(next.Add(stretch)); to-stretch < n; to = int(next.Add(stretch)) {
			job(to-stretch, min(to, n))
		}
	}
	var helpers sync.WaitGroup
	for range min(n/stretch, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
}
