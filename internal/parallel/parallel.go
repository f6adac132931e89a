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
