package script

import (
	"fmt"
	"runtime/metrics"
	"sync"
	"time"

	"go.starlark.net/starlark"
)

const (
	// maxGrowth, in bytes, is far more than a policy needs, and half of what a small machine can spare
	// while the collector lags behind.
	maxGrowth = 1 << 30
	// In lookEvery a script can fill some tens of megabytes. Most calls end before the first look.
	lookEvery = 10 * time.Millisecond
)

// memoryWatch cancels a call during which the live heap grows too much. Starlark does not count what it allocates.
type memoryWatch struct {
	thread *starlark.Thread
	limit  uint64
	timer  *time.Timer

	mu      sync.Mutex
	calling bool
	// first is the live heap at the call's first look, if there has been one.
	first  uint64
	looked bool
}

func (w *memoryWatch) begin() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.calling, w.looked = true, false; w.timer == nil {
		w.timer = time.AfterFunc(lookEvery, w.look)
	} else {
		w.timer.Reset(lookEvery)
	}
}

func (w *memoryWatch) end() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calling = false
	w.timer.Stop()
}

func (w *memoryWatch) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.calling {
		return
	}
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	switch live := sample[0].Value.Uint64(); {
	case !w.looked:
		w.first, w.looked = live, true
	case live > w.first+w.limit:
		w.thread.Cancel(fmt.Sprintf("one call took more than %d MiB of memory; does a list grow without end?", w.limit>>20))
	}
	w.timer.Reset(lookEvery)
}
