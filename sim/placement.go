package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/workload"
)

// placing is the [place.Fleet] that a placement policy sees while VMs arrive.
type placing struct {
	s   *Simulation
	vms []*vm
}

// placeByPolicy lets the placement policy choose hosts for VMs that arrive together.
func (s *Simulation) placeByPolicy(vms []*vm) {
	if len(vms) == 0 {
		return
	}
	problem := place.Problem{Hosts: s.config.Hosts, Requests: make([]workload.Request, len(vms)), Fleet: placing{s, vms}, Grid: s.Grid()}
	for i, v := range vms {
		problem.Requests[i] = workload.Request{ID: v.spec.ID, Size: v.spec.Size, Needs: v.spec.Needs, Start: v.arrived, Finish: v.arrived + s.lifetime(v)}
	}
	answer, err := s.config.Placement.Place(context.Background(), &problem, place.Options{})
	if err != nil {
		s.fail(fmt.Errorf("the placement policy failed at %v: %w", s.kernel.Now(), err))
		return
	}
	// A policy of the user's own may give its answer without calling Take.
	for i, h := range answer.Hosts[:min(len(answer.Hosts), len(vms))] {
		if vms[i].life != present && h != cluster.NoHost {
			problem.Fleet.Take(i, h)
		}
	}
	roomiest := cluster.NoHost
	reclaims := s.reclaims()
	for i, v := range vms {
		if s.reclaims() > reclaims {
			// A spot VM may have left more room than was needed.
			s.placeByPolicy(slices.DeleteFunc(slices.Clone(vms[i:]), func(v *vm) bool { return v.life == present }))
			return
		}
		if v.life == present || v.batch != nil {
			continue
		}
		// A policy is shown preferences as rules, which give way now.
		if slices.ContainsFunc(s.ledger.RulesOf(v.index), func(rule int) bool { return s.config.Rules[rule].Prefer }) {
			s.placeRuled(v)
			continue
		}
		if roomiest == cluster.NoHost {
			roomiest = s.roomiest()
		}
		s.refuse(v, "no host can take it: "+cmp.Or(s.ledger.Obstacle(v.index, roomiest, 0), "the placement policy chose none"))
	}
}

// lifetime is how long a VM is booked for. One that stays counts to the known end
// of the run, and for an interval at least.
func (s *Simulation) lifetime(v *vm) time.Duration {
	switch {
	case v.spec.Usage != nil:
		return v.spec.Usage.End - v.arrived
	case v.spec.Leave > 0:
		return v.spec.Leave - v.arrived
	}
	return max(s.rounds.knownEnd-v.arrived, s.config.Interval)
}

// assign records a VM's new host, or NoHost, in the ledger and in the hosts' loads.
func (s *Simulation) assign(v *vm, to int) {
	from := s.ledger.Host(v.index)
	if v.gpus() > 0 {
		s.countGPUs(v, from, to)
	}
	s.ledger.Assign(v.index, to)
	v.seenAs = unseen
	s.jobs.roomChanged(from)
	s.jobs.roomChanged(to)
	if s.config.Placement == nil {
		return
	}
	load := float64(v.spec.Size[cluster.Memory]) / float64(cluster.GiB) * s.lifetime(v).Seconds()
	if from != cluster.NoHost {
		// Rounding must not tell empty hosts apart.
		if s.hosts[from].booked -= load; s.ledger.Held(from) == 0 {
			s.hosts[from].booked = 0
		}
	}
	if to != cluster.NoHost {
		s.hosts[to].booked += load
	}
}

func (p placing) Fits(request, host int) bool { return p.s.takes(&p.s.hosts[host], p.vms[request]) }

func (p placing) Load(host int) float64 { return p.s.hosts[host].booked }

func (p placing) Running(host int) bool {
	h := &p.s.hosts[host]
	return h.awake() && !h.sleepWhenEmpty
}

func (p placing) Fullness(request, host int) float64 {
	v, h, ledger := p.vms[request], &p.s.hosts[host], p.s.ledger
	cpu := float64(cluster.Instructions(v.cores, v.speed)) / float64(h.capacity[cluster.CPU])
	memory := float64(v.spec.Size[cluster.Memory]) / float64(max(h.spec.Size[cluster.Memory], 1))
	return ledger.Allocated(host, cluster.CPU) + cpu + ledger.Allocated(host, cluster.Memory) + memory
}

// Left implements [place.Gauge].
func (p placing) Left(host int) (cpu, memory int64, gpus []int64) {
	free := p.s.ledger.Free(host, p.s.hosts[host].speed)
	return free[cluster.CPU], free[cluster.Memory], p.s.ledger.FreeGPUs(host)
}

// Room is for the user's own policies.
func (p placing) Room(host int) cluster.Room { return p.s.ledger.Room(host, p.s.hosts[host].speed) }

func (p placing) Take(request, host int) {
	s, v := p.s, p.vms[request]
	if host < 0 || host >= len(s.hosts) || v.life == present || !p.Fits(request, host) {
		s.fail(fmt.Errorf("the placement policy at %v put %s on host %d, which cannot take it", s.kernel.Now(), v.spec.ID, host))
		return
	}
	s.place(v, &s.hosts[host])
}
