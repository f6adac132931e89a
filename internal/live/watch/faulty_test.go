package watch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/driver/simulated"
)

// faulty is a simulated cluster that misbehaves as real ones do, and has every request judged.
type faulty struct {
	*simulated.Cluster
	judge

	mutex  sync.Mutex
	random *rand.Rand
	// calmFrom is when the faults end.
	calmFrom time.Duration
	// queue holds the moves that were accepted and have yet to begin.
	queue []queued
	// silentUntil holds when each host that vanished answers again.
	silentUntil map[string]time.Duration
	lastUpset   time.Duration
	// awaited is the host whose power-off a kill cut off, and when. If it vanished just then, nobody
	// could tell that from its obeying, so it does not.
	awaited   string
	awaitedAt time.Duration
	// kill is called at a random call, and must stop the caller's context.
	kill func()
}

type queued struct {
	vm, from, to string
	begins       time.Duration
	// quiet says that the cluster shows no sign of it.
	quiet bool
}

func (f *faulty) now() time.Duration { return time.Duration(f.Now().UnixNano()) }

func (f *faulty) oneIn(n int) bool { return f.now() < f.calmFrom && f.random.IntN(n) == 0 }

// call may kill its caller before the call takes effect, or before the answer arrives.
func (f *faulty) call(ctx context.Context, killOneIn int, do func() error) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if ctx.Err() == nil && f.oneIn(killOneIn) {
		f.kill()
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err := do()
	if f.oneIn(killOneIn) {
		f.kill()
		return ctx.Err()
	}
	return err
}

// truth returns the cluster as it is, with the queued moves among those under way.
func (f *faulty) truth(withQuiet bool) *cluster.Snapshot {
	s, _ := f.Cluster.Snapshot(context.Background(), 0)
	for _, q := range f.queue {
		vm := vmOf(s, q.vm)
		if (withQuiet || !q.quiet) && vm >= 0 && s.VMs[vm].Host == hostOf(s, q.from) && !isMoving(s, vm) {
			s.Moving = append(s.Moving, cluster.Move{VM: vm, From: hostOf(s, q.from), To: hostOf(s, q.to)})
		}
	}
	return s
}

func (f *faulty) silent(host string) bool { return f.now() < f.silentUntil[host] }

func (f *faulty) Snapshot(ctx context.Context, _ time.Duration) (s *cluster.Snapshot, err error) {
	return s, f.call(ctx, 400, func() error {
		if f.oneIn(200) {
			return errors.New("no route to the cluster")
		}
		s = f.truth(false)
		for i := range s.Hosts {
			// Asleep, failed or cut off, a real host is just silent.
			if h := &s.Hosts[i]; h.State != cluster.On || f.silent(h.ID) {
				h.State, h.Fenced = cluster.Unknown, false
			}
		}
		return nil
	})
}

func (f *faulty) Move(ctx context.Context, vm, from, to string) error {
	return f.call(ctx, 40, func() error {
		f.move(f.truth(true), vm, from, to, f.silent(from) || f.silent(to))
		switch {
		case f.oneIn(25):
			return errors.New("the hypervisor said no")
		case f.oneIn(12):
			f.queue = append(f.queue, queued{vm, from, to, f.now() + time.Duration(f.random.IntN(150))*time.Second, f.oneIn(2)})
			return nil
		}
		if err := f.Cluster.Move(ctx, vm, from, to); err != nil || !f.oneIn(50) {
			return err
		}
		return errors.New("the answer was lost")
	})
}

func (f *faulty) CancelMove(ctx context.Context, vm string) error {
	return f.call(ctx, 10, func() error {
		f.queue = slices.DeleteFunc(f.queue, func(q queued) bool { return q.vm == vm })
		return nil
	})
}

func (f *faulty) Locate(ctx context.Context, vm string) (at driver.Location, err error) {
	return at, f.call(ctx, 1000, func() error {
		at, err = f.Cluster.Locate(ctx, vm)
		if at.Moving = at.Moving || slices.ContainsFunc(f.queue, func(q queued) bool { return q.vm == vm && !q.quiet }); f.silent(at.Host) {
			at = driver.Location{}
		}
		return err
	})
}

func (f *faulty) PowerOff(ctx context.Context, host string) error {
	defer func() {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		if ctx.Err() != nil {
			f.awaited, f.awaitedAt = host, f.now()
		}
	}()
	return f.call(ctx, 20, func() error {
		f.powerOff(f.truth(true), host, f.silent)
		if f.oneIn(30) {
			return errors.New("the host refused")
		}
		return f.Cluster.PowerOff(ctx, host)
	})
}

func (f *faulty) PowerOn(ctx context.Context, host string) error {
	return f.call(ctx, 20, func() error {
		if f.steps++; f.oneIn(40) {
			return nil // It will not wake.
		}
		return f.Cluster.PowerOn(ctx, host)
	})
}

func (f *faulty) Clock() driver.Clock { return f }

// Sleep is when the world moves on: queued moves begin, others move VMs, and hosts vanish.
func (f *faulty) Sleep(ctx context.Context, d time.Duration) error {
	err := f.Cluster.Sleep(ctx, d)
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.queue = slices.DeleteFunc(f.queue, func(q queued) bool {
		if q.begins <= f.now() {
			_ = f.Cluster.Move(ctx, q.vm, q.from, q.to) // It may fail by now.
		}
		return q.begins <= f.now()
	})
	if f.now() == f.lastUpset {
		return err
	}
	f.lastUpset = f.now()
	if foreign, vanishes := f.oneIn(12), f.oneIn(300); foreign || vanishes {
		s := f.truth(true)
		host := s.Hosts[f.random.IntN(len(s.Hosts))]
		if vm := f.random.IntN(len(s.VMs) + 1); foreign && vm < len(s.VMs) && !isMoving(s, vm) {
			_ = f.Cluster.Move(ctx, s.VMs[vm].ID, s.Hosts[s.VMs[vm].Host].ID, host.ID)
		} else if vanishes && host.State == cluster.On && (host.ID != f.awaited || f.now() > f.awaitedAt+15*time.Minute) {
			f.silentUntil[host.ID] = f.now() + time.Duration(f.random.IntN(40))*time.Minute
		}
	}
	return err
}

func vmOf(s *cluster.Snapshot, id string) int {
	return slices.IndexFunc(s.VMs, func(vm cluster.VM) bool { return vm.ID == id })
}

func hostOf(s *cluster.Snapshot, id string) int {
	return slices.IndexFunc(s.Hosts, func(h cluster.Host) bool { return h.ID == id })
}

func isMoving(s *cluster.Snapshot, vm int) bool {
	return slices.ContainsFunc(s.Moving, func(m cluster.Move) bool { return m.VM == vm })
}

func (j *judge) fault(s *cluster.Snapshot, format string, args ...any) {
	j.logLock.Lock()
	defer j.logLock.Unlock()
	j.faults = append(j.faults, fmt.Sprint("at ", s.Time, ": ", fmt.Sprintf(format, args...), "\n", string(j.log.Bytes()[max(j.log.Len()-4000, 0):])))
}
