package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/kernel"
)

// maxFailures is how often a batch series may lose its host and start again, as in OpenDC.
const maxFailures = 10

// batchRun is the state of a VM whose series is work to be done: see [workload.Series.Batch].
type batchRun struct {
	children []*vm
	// waitsFor counts its unfinished parents.
	waitsFor, failures int
	inLine             bool
	// late is how long after the series' own times this attempt runs. Due is when its
	// sample ends, or Never if it is not running.
	late, due time.Duration
	// gaveUp says why it will never finish.
	gaveUp string
}

// batchLine holds the batch VMs that are ready for a host, in order of arrival.
type batchLine struct {
	waiting []*vm
	// left counts those that have not ended, and placed those of them that have a host.
	left, placed int
	// coreRatio is how many times over their vCPUs may take a host's cores.
	coreRatio float64
	retry     kernel.Timer
}

func (v *VM) isBatch() bool { return v.Usage != nil && v.Usage.Batch }

// allowForSpeeds has batch work limited by its count of cores alone, whatever their
// speed. It returns the limit on that count.
func (c *Config) allowForSpeeds() (coreRatio float64) {
	coreRatio = cmp.Or(c.Overcommit.CPU, 1)
	if len(c.Hosts) == 0 || len(c.VMs) == 0 || coreRatio == cluster.Unlimited() || slices.ContainsFunc(c.VMs, func(v VM) bool { return !v.isBatch() }) {
		return coreRatio
	}
	slowest := cluster.SlowestCore(c.Hosts)
	for i := range c.VMs {
		if faster := cmp.Or(c.VMs[i].Speed, cluster.DefaultSpeed) / slowest; faster > 1 {
			c.Overcommit.CPU = max(c.Overcommit.CPU, coreRatio*faster*(1+1e-9))
		}
	}
	return coreRatio
}

// feedBatch links each batch VM to those that come after it.
func (s *Simulation) feedBatch() error {
	s.line.retry = kernel.Timer{Priority: atVMArrival, Fire: s.startBatch}
	var all []*vm
	byName := map[string]int32{}
	for i := range s.vms {
		if v := &s.vms[i]; v.spec.isBatch() {
			v.batch, byName[v.spec.Usage.Name] = &batchRun{due: Never, waitsFor: len(v.spec.Usage.After)}, int32(len(all))
			all = append(all, v)
		}
	}
	s.line.left = len(all)
	graph := dependencies{children: make([][]int32, len(all)), waitsFor: make([]int32, len(all))}
	for i, v := range all {
		for _, name := range v.spec.Usage.After {
			parent, ok := byName[name]
			if !ok {
				return fmt.Errorf("VM %q comes after %q, but there is no such batch series", v.spec.ID, name)
			}
			all[parent].batch.children = append(all[parent].batch.children, v)
			graph.children[parent], graph.waitsFor[i] = append(graph.children[parent], int32(i)), graph.waitsFor[i]+1
		}
	}
	if i := graph.firstInCycle(); i >= 0 {
		return fmt.Errorf("VM %q can never start: those that it comes after form a circle", all[i].spec.ID)
	}
	return nil
}

// lineUp puts a batch VM in line, if it is ready.
func (s *Simulation) lineUp(v *vm) {
	if b := v.batch; b.inLine || b.waitsFor > 0 || b.gaveUp != "" || v.arrived == Never {
		return
	}
	if !slices.ContainsFunc(s.config.Hosts, func(h cluster.Host) bool { return s.couldHold(&h, v) }) {
		s.giveUpBatch(v, "it is larger than any host")
		return
	}
	at, _ := slices.BinarySearchFunc(s.line.waiting, v, func(a, b *vm) int { return cmp.Or(cmp.Compare(a.arrived, b.arrived), a.index-b.index) })
	s.line.waiting, v.batch.inLine = slices.Insert(s.line.waiting, at, v), true
	s.kernel.Set(&s.line.retry, s.kernel.Now())
}

func (s *Simulation) couldHold(h *cluster.Host, v *vm) bool {
	return v.cores <= h.Size[cluster.CPU] && float64(v.spec.Size[cluster.Memory]) <= float64(h.Size[cluster.Memory]-h.Reserved)*cmp.Or(s.config.Overcommit.Memory, 1)
}

// startBatch gives hosts to those in line. None overtakes another.
func (s *Simulation) startBatch() {
	for line := &s.line; len(line.waiting) > 0 && s.err == nil; {
		v := line.waiting[0]
		if s.config.Placement != nil {
			s.placeByPolicy([]*vm{v})
		} else if h := s.emptiestFor(v); h != nil {
			s.place(v, h)
		}
		if v.life != present && line.placed > 0 {
			return // The end of another brings this back.
		} else if v.life != present && s.roomMayCome() {
			s.kernel.Set(&line.retry, s.kernel.Now()+s.config.Interval)
			return
		}
		if line.waiting, v.batch.inLine = line.waiting[1:], false; v.life == present {
			line.placed++
		} else {
			s.giveUpBatch(v, "no host can take it: "+cmp.Or(s.ledger.Obstacle(v.index, s.roomiest(), 0), "no cores are free"))
		}
	}
}

// roomMayCome reports whether anything but batch work holds room that it will give up.
func (s *Simulation) roomMayCome() bool {
	now := s.kernel.Now()
	return s.outages.hostsDown > 0 || s.seriesLeft > s.line.left || s.jobs.running() ||
		slices.ContainsFunc(s.config.Drains, func(d Drain) bool { return d.Lasts > 0 && d.At+d.Lasts >= now }) ||
		slices.ContainsFunc(s.config.VMs, func(v VM) bool { return v.Leave > now })
}

// emptiestFor returns the awake host with the most free memory that can take a VM, or
// else the first that sleeps.
func (s *Simulation) emptiestFor(v *vm) (best *host) {
	var asleep *host
	var most float64
	for i := range s.hosts {
		h := &s.hosts[i]
		free := (1 - s.ledger.Allocated(i, cluster.Memory)) * float64(h.capacity[cluster.Memory])
		switch awake := h.awake() && !h.sleepWhenEmpty; {
		case best != nil && (!awake || free <= most), !awake && asleep != nil, !s.takes(h, v):
		case awake:
			best, most = h, free
		default:
			asleep = h
		}
	}
	return cmp.Or(best, asleep)
}

// takes reports whether a host has room for a VM and, for a batch VM, the cores.
func (s *Simulation) takes(h *host, v *vm) bool {
	if v.batch != nil {
		cores := v.cores
		for _, held := range [...][]*vm{h.vms, s.arrivals.awaitingBoot[h]} {
			for _, other := range held {
				cores += other.cores
			}
		}
		for _, m := range h.moves {
			if m.to == h {
				cores += m.vm.cores
			}
		}
		if float64(cores) > s.line.coreRatio*float64(h.spec.Size[cluster.CPU]) {
			return false
		}
	}
	return s.ledger.Fits(v.index, h.index)
}

func (s *Simulation) finishBatch(v *vm) {
	s.line.left, s.line.placed, v.batch.due = s.line.left-1, s.line.placed-1, Never
	for _, child := range v.batch.children {
		child.batch.waitsFor--
		s.lineUp(child)
	}
}

// crashBatch loses the work of a VM whose host has failed.
func (s *Simulation) crashBatch(v *vm) {
	b := v.batch
	if b.due != Never {
		s.outages.lostWork += v.workUntil(s.kernel.Now() - b.late)
	}
	v.load, v.memoryPool.asked, b.due = 0, 0, Never
	s.line.placed--
	if b.failures++; b.failures >= maxFailures {
		s.giveUpBatch(v, fmt.Sprintf("its host failed %d times", maxFailures))
	}
}

// giveUpBatch ends a VM that has no host, and all that come after it.
func (s *Simulation) giveUpBatch(first *vm, reason string) {
	for doomed := []*vm{first}; len(doomed) > 0; reason = "one that it comes after did not finish" {
		v := doomed[0]
		if doomed = doomed[1:]; v.batch.gaveUp != "" {
			continue
		}
		v.batch.gaveUp, doomed = reason, append(doomed, v.batch.children...)
		s.unrun += v.workUntil(horizon)
		s.seriesLeft, s.line.left = s.seriesLeft-1, s.line.left-1
		if v.batch.failures == 0 {
			s.reject(v, reason)
		} else {
			s.leave(v)
		}
	}
}

// workUntil returns the millions of instructions that a VM's series asks for up to one of its own times.
func (v *vm) workUntil(until time.Duration) (work float64) {
	u := v.spec.Usage
	end := min(u.End, until)
	for i, start := range slices.Backward(u.Times) {
		if start < end {
			busy := min(v.player.cpu.amount(u.CPU.Values[i]), v.cores)
			work, end = work+float64(busy)/float64(cluster.Core)*v.speed*(end-start).Seconds(), start
		}
	}
	return work
}

// unfinished says why a batch VM, or one that queues, that was not rejected has not finished, and is empty if it has.
func (v *vm) unfinished() string {
	switch {
	case v.queued():
		return "it was still waiting when the run ended"
	case v.batch == nil || v.refusal != "":
		return ""
	case v.life == gone:
		return v.batch.gaveUp
	case v.life == present || v.arrived == Never:
		return "the run ended first"
	}
	return "it was still waiting when the run ended"
}
