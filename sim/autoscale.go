package sim

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
)

// Autoscale says how VMs that run tasks follow their load, at each interval. VMs
// that are OnDemand scale the fleet out and in, and those with a MaxCPU up and down.
type Autoscale struct {
	// Target is the share of the vCPUs that should be in use; zero means 70 %.
	Target float64
	// Cooldown is how long after growing nothing shrinks.
	Cooldown time.Duration
}

func (a *Autoscale) validate() error {
	if !(a.Target >= 0 && a.Target <= 1) || !onClock(a.Cooldown) {
		return errors.New("autoscaling needs a target from 0 to 100% and a cooldown that is not negative")
	}
	return nil
}

// scaler is the state of horizontal scaling.
type scaler struct{ calmUntil time.Duration }

// scaling is what autoscaling knows of one VM.
type scaling struct {
	// askedSum is the VM's at the last look.
	askedSum  float64
	calmUntil time.Duration
	// draining VMs take no more tasks, and stop when theirs have ended.
	draining bool
	// ran says that it first started at began. Stopped is 0 unless it was scaled in since its last start.
	ran            bool
	began, stopped time.Duration
}

func (s *Simulation) startAutoscaling() {
	if slices.ContainsFunc(s.tasks.vms, func(v *vm) bool { return v.spec.OnDemand }) {
		s.scaler = new(scaler)
	} else if !slices.ContainsFunc(s.tasks.vms, func(v *vm) bool { return v.spec.MaxCPU > 0 }) {
		return
	}
	timer := &kernel.Timer{Priority: atScale}
	timer.Fire = func() {
		s.autoscale()
		s.kernel.Set(timer, s.kernel.Now()+s.config.Interval)
	}
	s.kernel.Set(timer, s.config.Interval)
}

// wish returns the cores, in millionths, that a VM's running and queued tasks want
// now, and the most that one queued task does.
func (s *Simulation) wish(v *vm) (all, largest int64) {
	all = v.load
	for _, lane := range v.queue.lanes {
		waiting, cores := lane.ranks[lane.head:], lane.cores
		if len(waiting) == 0 {
			continue
		}
		if cores == 0 {
			// One lane holds every size, and its head stands for them.
			cores = int64(s.config.Tasks[s.tasks.index(waiting[0])].Cores) * cluster.Core
		}
		all, largest = all+cores*int64(len(waiting)), max(largest, cores)
	}
	return all, largest
}

func (s *Simulation) autoscale() {
	target := cmp.Or(s.config.Autoscale.Target, 0.7)
	var needed, serving float64
	for _, v := range s.tasks.vms {
		if v.life != present && v.life != down {
			continue
		}
		s.touch(v)
		// The mean use since the last look, unless work is piling up now.
		use := (v.cpu.askedSum - v.scaling.askedSum) / float64(s.config.Interval) / v.speed
		v.scaling.askedSum = v.cpu.askedSum
		all, largest := s.wish(v)
		if all > v.cores {
			use = float64(all)
		}
		if v.spec.MaxCPU > 0 && v.host != nil && v.move == nil {
			s.resize(v, max(int64(math.Ceil(use/target/float64(cluster.Core)-1e-9))*cluster.Core, largest))
		}
		if needed += use / target; !v.scaling.draining && v.life == present {
			serving += float64(v.cores)
		}
	}
	if s.scaler != nil {
		s.scaleOut(needed, serving)
	}
}

// resize takes a VM as near to some vCPUs as its limits, its tasks and its host allow.
func (s *Simulation) resize(v *vm, cores int64) {
	now, held := s.kernel.Now(), v.cores-v.freeCores
	cores = min(max(cores, v.spec.Size[cluster.CPU], held), v.spec.MaxCPU)
	s.jobs.roomChanged(s.ledger.Host(v.index))
	for cores > v.cores && !s.ledger.Resize(v.index, cores) {
		cores = max(cores-cluster.Core, v.cores)
	}
	switch {
	case cores > v.cores:
		v.scaling.calmUntil = now + s.config.Autoscale.Cooldown
	case cores == v.cores || now < v.scaling.calmUntil:
		return
	default:
		s.ledger.Resize(v.index, cores)
	}
	// A history is in shares of the VM's size.
	for i, share := range v.monitor.history.CPU {
		v.monitor.history.CPU[i] = min(share*float32(v.cores)/float32(cores), 1)
	}
	v.cores, v.freeCores, v.seenAs = cores, cores-held, unseen
	s.counts.Resizes++
	s.startQueued(v)
	s.roomFreed(v.host)
}

func (s *Simulation) scaleOut(needed, serving float64) {
	now := s.kernel.Now()
	for _, v := range s.tasks.vms {
		if serving >= needed-1 {
			break
		}
		if v.life == parked {
			if s.findHosts([]*vm{v}); v.life != present {
				break
			}
			if s.counts.ScaleOuts++; !v.scaling.ran {
				v.scaling.ran, v.scaling.began = true, now
			}
			v.scaling.stopped = 0
			s.spreadQueued(v)
		} else if v.life != present || !v.scaling.draining {
			continue
		}
		v.scaling.draining, serving, s.scaler.calmUntil = false, serving+float64(v.cores), now+s.config.Autoscale.Cooldown
	}
	for _, v := range slices.Backward(s.tasks.vms) {
		if v.life != present || !v.spec.OnDemand {
			continue
		}
		if spare := serving - float64(v.cores); !v.scaling.draining && now >= s.scaler.calmUntil && spare >= max(needed, 1) {
			v.scaling.draining, serving = true, spare
		}
		if v.scaling.draining && len(v.running) == 0 && v.queue.length == 0 {
			if s.records != nil {
				from := s.hosts[s.ledger.Host(v.index)].spec.ID
				s.records.Moves = append(s.records.Moves, MoveRecord{VM: v.spec.ID, From: from, Start: now, Finish: now, Reason: "scaling in"})
			}
			s.unplace(v)
			v.life, v.scaling.draining, v.scaling.stopped = parked, false, now
			s.counts.ScaleIns++
		}
	}
}

// spreadQueued lets a VM that has just started take its part of the tasks that wait.
func (s *Simulation) spreadQueued(fresh *vm) {
	for _, v := range s.tasks.vms {
		for i := range v.queue.lanes {
			for lane := &v.queue.lanes[i]; v != fresh && len(lane.ranks) > lane.head && v.busyness() > fresh.busyness()+1; {
				rank := lane.ranks[len(lane.ranks)-1]
				if t := &s.config.Tasks[s.tasks.index(rank)]; namesVM(t) || s.refusal(fresh, t) != "" {
					break
				}
				lane.ranks, v.queue.length = lane.ranks[:len(lane.ranks)-1], v.queue.length-1
				s.dispatch(rank, fresh)
			}
		}
	}
}

// busyness is a VM's tasks for each of its vCPUs.
func (v *vm) busyness() float64 {
	return float64(len(v.running)+v.queue.length) * float64(cluster.Core) / float64(v.cores)
}

// leastBusy is the load balancer of a fleet that scales out.
func (s *Simulation) leastBusy(rank int32, fallback *vm) *vm {
	t, best, least := &s.config.Tasks[s.tasks.index(rank)], fallback, math.Inf(1)
	for _, v := range s.tasks.vms {
		if v.life != present && v.life != down || v.scaling.draining {
			continue
		}
		busyness := v.busyness()
		if v.host == nil {
			busyness++
		}
		if busyness < least && s.refusal(v, t) == "" {
			best, least = v, busyness
		}
	}
	return best
}
