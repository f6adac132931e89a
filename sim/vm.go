package sim

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
	"github.com/tonnage/tonnage/internal/large"
)

type life uint8

const (
	unborn life = iota
	present
	// refused VMs found no host. Their demand goes on, and none of it is served.
	refused
	gone
	// down VMs lost their host, and parked ones are not needed now.
	down
	parked
)

// A vm is all that a sample or a round touches, in two lines of the processor's cache. A large
// fleet's time follows the bytes that these pass through.
type vm struct {
	// host is nil unless the VM is running there.
	host    *host
	since   time.Duration
	cpu     meter
	touched bool
	life    life
	// slowed says that its memory is being copied, and paused that this is the last pass.
	slowed, paused bool
	// seenAs is its index in the latest snapshot, or unseen if more than its history has changed since.
	seenAs int32
	cores  int64
	speed  float64
	// load is the cores in use, in millionths; for time-shared tasks it may exceed cores.
	load int64
	// player is nil unless it follows a usage series.
	player  *player
	monitor *monitor
	move    *move
	spec    *VM
	*vmDetail
}

// vmDetail is the rest of a VM, and begins with what the start and end of a plain task touch.
type vmDetail struct {
	// clock is virtual time: the nanoseconds of a whole vCPU that a task using its
	// cores fully has had. It moves at pace, the same for every task, so a change
	// of share costs nothing per task.
	clock, pace float64
	running     taskHeap
	sharing     Sharing
	freeCores   int64
	queue       taskQueue
	finishes    kernel.Timer
	finishAt    time.Duration
	job         *job

	memory, bandwidth         meter
	memoryPool, bandwidthPool pool
	lostToMoves               float64

	index int
	// batch is nil unless its series is one.
	batch *batchRun
	// lease is nil unless it has terms.
	lease *lease

	scaling scaling
	// listed says that it is in rounds.vms.
	listed bool
	// placedAt is when it got its host, or Never, and placedFor sums its earlier stays.
	placedAt, placedFor time.Duration
	// workingSince is when a part of a job got its CPU, or Never while its host boots.
	workingSince time.Duration
	// downSince is when it lost its host, or Never if it has run since.
	downSince, downFor time.Duration
	arrived, left      time.Duration
	moves              int
	refusal            string

	// movedAt is the round that last moved it.
	movedAt time.Duration
}

// meter follows one resource of one VM.
type meter struct {
	// asked is the demand, wanted the part that the VM's size and host's cores
	// allow, and granted the part of that which the host gives.
	asked, wanted, granted int64
	// short is asked less what reaches the work.
	short float64
	// The sums of asked and short over the nanoseconds up to vm.since.
	askedSum, shortSum float64
}

func (m *meter) integrate(nanoseconds float64) {
	m.askedSum += float64(m.asked) * nanoseconds
	m.shortSum += m.short * nanoseconds
}

func (v *vm) meter(r cluster.Resource) *meter {
	switch r {
	case cluster.CPU:
		return &v.cpu
	case cluster.Memory:
		return &v.memory
	default:
		return &v.bandwidth
	}
}

func (s *Simulation) buildVMs() {
	n := len(s.config.VMs)
	s.vms = large.Make[vm](n, n)
	details, monitors, series := large.Make[vmDetail](n, n), large.Make[monitor](n, n), 0
	for i := range s.config.VMs {
		if s.config.VMs[i].Usage != nil {
			series++
		}
	}
	players := large.Make[player](series, series)
	for i := range s.vms {
		v, spec := &s.vms[i], &s.config.VMs[i]
		details[i] = vmDetail{index: i, sharing: spec.Sharing, freeCores: spec.Size[cluster.CPU], finishAt: Never, arrived: Never, left: Never, placedAt: Never, downSince: Never}
		model := spec.model()
		*v = vm{spec: spec, vmDetail: &details[i], monitor: &monitors[i], seenAs: unseen, speed: model.CoreSpeed(), cores: spec.Size[cluster.CPU]}
		if spec.Usage == nil {
			v.finishes = kernel.Timer{Priority: atFinish, Fire: func() { s.finishTasks(v) }}
			continue
		}
		players[s.seriesLeft] = newPlayer(spec)
		v.player, s.seriesLeft = &players[s.seriesLeft], s.seriesLeft+1
		s.tracksMemory = s.tracksMemory || v.player.memory != nil
	}
}

// touch brings a VM's sums and clock up to now, and has [Simulation.settle] look
// at it when the event ends. It comes before any change to the VM.
func (s *Simulation) touch(v *vm) {
	if v.touched {
		return
	}
	v.touched = true
	s.touched = append(s.touched, v)
	v.clock += v.pace * s.integrate(v)
}

// integrate brings a VM's sums up to now, and returns the nanoseconds that this covers.
func (s *Simulation) integrate(v *vm) (elapsed float64) {
	now := s.kernel.Now()
	elapsed, v.since = float64(now-v.since), now
	v.cpu.integrate(elapsed)
	if v.slowed {
		v.lostToMoves += s.slowdown(v) * float64(v.cpu.granted) * elapsed
	}
	if s.tracksMemory {
		v.memory.integrate(elapsed)
		v.bandwidth.integrate(elapsed)
	}
	return elapsed
}

// attach makes v run on h. Its demand follows when the event settles.
func (s *Simulation) attach(v *vm, h *host) {
	s.touch(v)
	h.account(s.kernel.Now())
	v.host = h
	h.vms = append(h.vms, v)
	h.asked, h.gpus = h.asked+v.cpu.asked, h.gpus+v.gpus()
	s.endChanged(end{vm: v})
}

// detach takes v off its host, and gives back what it used.
func (s *Simulation) detach(v *vm) {
	h := v.host
	if h == nil {
		return
	}
	s.touch(v)
	h.account(s.kernel.Now())
	i := slices.Index(h.vms, v)
	h.vms = slices.Delete(h.vms, i, i+1)
	h.asked, h.gpus = h.asked-v.cpu.asked, h.gpus-v.gpus()
	v.host = nil
	s.endChanged(end{vm: v})
	for _, r := range [...]cluster.Resource{cluster.CPU, cluster.Memory, cluster.Bandwidth} {
		m := v.meter(r)
		h.wanted[r] -= m.wanted
		s.jobs.roomChanged(h.index)
		m.wanted, m.granted = 0, 0
		if h.squeezed[r] {
			s.contend(h)
		}
	}
}

// power starts a VM that was placed on h, which is on.
func (s *Simulation) power(v *vm, h *host) {
	if s.attach(v, h); v.lease != nil && v.lease.Boot > 0 {
		s.beginBoot(v)
		s.endChanged(end{vm: v})
	} else {
		s.startWork(v)
	}
}

func (s *Simulation) startWork(v *vm) {
	v.endDowntime(s.kernel.Now())
	v.workingSince = s.kernel.Now()
	if s.startQueued(v); v.batch != nil {
		s.playSeries(v)
	}
}

// leave ends a VM, with whatever it was still doing.
func (s *Simulation) leave(v *vm) {
	if s.touch(v); v.queued() {
		s.reject(v, v.lease.why)
	}
	v.left = s.kernel.Now()
	placed := v.life == present
	v.life = gone
	s.abandonTasks(v, Unfinished, "its VM left first")
	v.load, v.memoryPool.asked = 0, 0
	v.monitor.history = cluster.History{}
	v.endDowntime(v.left)
	if placed {
		s.unplace(v)
	}
	s.endChanged(end{vm: v})
}

func (v *vm) endDowntime(now time.Duration) {
	if v.downSince != Never {
		v.downFor, v.downSince = v.downFor+now-v.downSince, Never
	}
}

// unplace gives up a VM's host, and any move that it is making.
func (s *Simulation) unplace(v *vm) {
	if s.touch(v); v.lease != nil {
		s.endStay(v)
	}
	v.placedFor, v.placedAt = v.placedFor+s.kernel.Now()-v.placedAt, Never
	if v.life == present {
		v.life = parked
	}
	s.rounds.thinned = true
	s.expect(v, 0)
	h := &s.hosts[s.ledger.Host(v.index)]
	s.detach(v)
	s.assign(v, cluster.NoHost)
	s.ledger.Measure(v.index, cluster.History{}) // It starts again from nothing.
	if v.move != nil {
		s.closeMove(v.move)
	}
	s.roomFreed(h)
}
