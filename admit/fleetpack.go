package admit

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/workload"
)

const (
	// packSteps is the fit tests, or work like them, that an effort of 1 allows: about a second.
	packSteps = 3e7
	// evictionHosts is how many machines are asked what making room would cost.
	evictionHosts = 16
	// changeSteps is how many fit tests take as long as one change to a calendar.
	changeSteps = 4
)

// packLimit ends the search for a smaller fleet.
type packLimit struct {
	Options
	ctx   context.Context
	began time.Time
	steps int
	told  float64
}

func newPackLimit(ctx context.Context, options Options) *packLimit {
	return &packLimit{Options: options, ctx: ctx, began: time.Now()}
}

func (l *packLimit) reached() bool {
	done := float64(l.steps) / (packSteps * cmp.Or(l.Effort, 1))
	if l.Time > 0 {
		done = float64(time.Since(l.began)) / float64(l.Time)
	}
	if l.Progress != nil && done > l.told+0.01 {
		l.told = done
		l.Progress(min(done, 1))
	}
	return done >= 1 || l.ctx.Err() != nil
}

// packer holds requests on a fleet that grows and shrinks at its end.
type packer struct {
	*Problem
	limit   *packLimit
	slots   []cluster.Slot
	lines   booking.Calendars
	members [][]int // the requests on each machine that may be moved
	// failures rises each time a request finds no room, so that others yield to it.
	failures []float64
	random   *rand.Rand
}

// packAll takes the best of several first fits, then empties one machine at a time.
func (p *Problem) packAll(limit *packLimit, bound int) ([]cluster.Slot, error) {
	pinned := &Problem{Hosts: p.Hosts, Requests: slices.Clone(p.Requests), Overcommit: p.Overcommit}
	for i := range pinned.Requests {
		pinned.Requests[i].Promised = pinned.Requests[i].Host != ""
	}
	start, err := pinned.promisedSlots()
	if err != nil {
		return nil, err
	}
	var best *packer
	for _, key := range p.packingOrders() {
		k := p.firstFitAll(limit, start, key)
		if k != nil && (best == nil || len(k.lines) < len(best.lines)) {
			best = k
		}
		if k == nil || len(best.lines) <= bound || limit.Time > 0 && limit.reached() {
			break
		}
	}
	if best == nil {
		return nil, limit.ctx.Err()
	}
	limit.steps = 0
	slots := slices.Clone(best.slots)
	for len(best.lines) > bound && best.dropMachine() {
		copy(slots, best.slots)
	}
	return slots, nil
}

// packingOrders returns sort keys, least first: start, size, work and duration.
func (p *Problem) packingOrders() []func(*workload.Request) float64 {
	most := p.mostOfEach()
	return []func(*workload.Request) float64{
		func(r *workload.Request) float64 { return float64(r.Start) },
		func(r *workload.Request) float64 { return -summedShare(r.Size, most) },
		func(r *workload.Request) float64 { return -summedShare(r.Size, most) * float64(r.Duration()) },
		func(r *workload.Request) float64 { return -float64(r.Duration()) },
	}
}

// summedShare adds up the share of each resource that size takes.
func summedShare(size, of cluster.Resources) float64 {
	share := 0.0
	for r, amount := range size {
		share += float64(amount) / float64(max(of[r], 1))
	}
	return share
}

// firstFitAll opens machines as it needs them. It returns nil if cancelled.
func (p *Problem) firstFitAll(limit *packLimit, start []cluster.Slot, key func(*workload.Request) float64) *packer {
	k := &packer{
		Problem: p, limit: limit, slots: slices.Clone(start), lines: p.calendars(start)[:machinesUsed(start)],
		failures: make([]float64, len(start)), random: rand.New(rand.NewPCG(1, 2)),
	}
	k.members = make([][]int, len(k.lines))
	keys := make([]float64, len(start))
	var order []int
	for i, slot := range start {
		if slot.Host == cluster.NoHost {
			order, keys[i] = append(order, i), key(&p.Requests[i])
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), a-b) })
	for _, i := range order {
		if limit.ctx.Err() != nil {
			return nil
		}
		for h := 0; ; h++ {
			if h == len(k.lines) {
				k.lines, k.members = append(k.lines, booking.New(&p.Hosts[h%len(p.Hosts)], p.Overcommit)), append(k.members, nil)
			}
			if k.tryHost(i, h) {
				break
			}
		}
	}
	return k
}

func (k *packer) tryHost(i, host int) bool {
	k.limit.steps++
	r := &k.Requests[i]
	start, fits := k.lines[host].Earliest(r, r.Start, r.Start+r.MaxDelay)
	if fits {
		k.put(i, cluster.Slot{Host: host, Start: start})
	}
	return fits
}

func (k *packer) put(i int, slot cluster.Slot) {
	slot.GPUs = k.lines[slot.Host].Pick(&k.Requests[i], slot.Start)
	k.slots[i], k.members[slot.Host] = slot, append(k.members[slot.Host], i)
	k.occupy(i)
}

func (k *packer) span(i int) (start, finish time.Duration) {
	return k.slots[i].Start, k.slots[i].Start + k.Requests[i].Duration()
}

func (k *packer) occupy(i int) {
	k.limit.steps += changeSteps
	k.lines.Take(&k.Requests[i], k.slots[i])
}

func (k *packer) vacate(i int) {
	k.limit.steps += changeSteps
	k.lines.Give(&k.Requests[i], k.slots[i])
}

// dropMachine takes the last machine away and finds its requests room on the others,
// pushing out whatever has failed least often to find a place. If it fails, k is spoilt.
func (k *packer) dropMachine() bool {
	n := len(k.lines) - 1
	waiting := k.members[n]
	k.lines, k.members = k.lines[:n], k.members[:n]
	for i := range k.failures {
		k.failures[i] = 1
	}
	for len(waiting) > 0 {
		if k.limit.reached() {
			return false
		}
		i := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		first, placed := k.random.IntN(n), false
		for h := 0; h < n && !placed; h++ {
			placed = k.tryHost(i, (first+h)%n)
		}
		if !placed {
			k.failures[i]++
			waiting = append(waiting, k.force(i)...)
		}
	}
	return true
}

// force places request i where that upsets least, and returns those left without a place.
func (k *packer) force(i int) []int {
	r := &k.Requests[i]
	best, cheapest, evicted := cluster.Slot{Host: cluster.NoHost}, math.Inf(1), []int{i}
	first := k.random.IntN(len(k.lines))
	for h := range min(len(k.lines), evictionHosts) {
		slot := cluster.Slot{Host: (first + h) % len(k.lines), Start: r.Start}
		if r.MaxDelay > 0 {
			slot.Start += [...]time.Duration{0, r.MaxDelay, time.Duration(k.random.Int64N(int64(r.MaxDelay)))}[k.random.IntN(3)]
		}
		if victims, cost := k.victims(r, slot, cheapest); cost < cheapest {
			best, cheapest, evicted = slot, cost, victims
		}
	}
	if best.Host != cluster.NoHost {
		for _, j := range evicted {
			k.vacate(j)
		}
		k.members[best.Host] = slices.DeleteFunc(k.members[best.Host], func(j int) bool { return slices.Contains(evicted, j) })
		k.put(i, best)
	}
	return evicted
}

// victims returns requests whose leaving makes room for r in the slot, and their
// failures. It gives up, at an infinite cost, on reaching the ceiling.
func (k *packer) victims(r *workload.Request, slot cluster.Slot, ceiling float64) (victims []int, cost float64) {
	line, finish := k.lines[slot.Host], slot.Start+r.Duration()
	for {
		at, short, full := line.FirstFull(r, slot.Start)
		if !full {
			if !line.Suits(r) {
				k.limit.steps++
				cost = math.Inf(1)
			}
			break
		}
		lack := line.Lack(r, short, at)
		victim, bestRelief := -1, 0.0
		k.limit.steps += 2 + len(k.members[slot.Host])/8
		for _, j := range k.members[slot.Host] {
			if from, until := k.span(j); from <= at && at < until && !slices.Contains(victims, j) {
				relief := float64(min(lack, short.Asked(&k.Requests[j]))) * float64(min(until, finish)-at) * (1 + k.random.Float64()) / k.failures[j]
				if relief > bestRelief {
					victim, bestRelief = j, relief
				}
			}
		}
		if victim < 0 || cost+k.failures[victim] >= ceiling {
			cost = math.Inf(1)
			break
		}
		k.vacate(victim)
		victims, cost = append(victims, victim), cost+k.failures[victim]
	}
	for _, j := range victims {
		k.occupy(j)
	}
	return victims, cost
}
