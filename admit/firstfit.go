package admit

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/timeline"
	"github.com/tonnage/tonnage/workload"
)

// fcfs takes requests in the order of booking, each on the first host that fits.
type fcfs struct{}

func (fcfs) Admit(ctx context.Context, p *Problem, _ Options) (Answer, error) {
	f, err := newFirstFitter(p, func(a, b *workload.Request) int { return cmp.Compare(a.Booked(), b.Booked()) })
	if err != nil {
		return Answer{}, err
	}
	f.fillHosts(ctx)
	return Answer{Slots: f.slots}, nil
}

// firstFitter runs first fit one host at a time: the host takes what it can of the
// queue, in order, and passes on the rest. That gives the same answer as one request
// at a time, but only one timeline is in the processor's cache.
//
// Nearly every test fails, so the room left at some sampled instants is also kept in
// an array, where a look or two settles most of them.
type firstFitter struct {
	*Problem
	slots    []cluster.Slot
	promised []*timeline.Timeline
	queue    []queuedRequest
	sizes    []cluster.Resources
	samples  []time.Duration
	room     []cluster.Resources
}

// queuedRequest covers the samples from first until just before end.
type queuedRequest struct{ request, size, first, end int32 }

// newFirstFitter queues the requests that are not promised. Ties keep input order.
func newFirstFitter(p *Problem, compare func(a, b *workload.Request) int) (*firstFitter, error) {
	slots, err := p.promisedSlots()
	if err != nil {
		return nil, err
	}
	f := &firstFitter{Problem: p, slots: slots, promised: p.timelinesOf(slots), samples: sampleStarts(p.Requests)}
	f.room, f.queue = make([]cluster.Resources, len(f.samples)), make([]queuedRequest, 0, len(slots))
	known := map[cluster.Resources]int32{}
	for i := range p.Requests {
		r := &p.Requests[i]
		if r.Promised {
			continue
		}
		size, ok := known[r.Size]
		if !ok {
			size = int32(len(f.sizes))
			known[r.Size], f.sizes = size, append(f.sizes, r.Size)
		}
		first, _ := slices.BinarySearch(f.samples, r.Start)
		end, _ := slices.BinarySearch(f.samples, r.Finish)
		f.queue = append(f.queue, queuedRequest{int32(i), size, int32(first), int32(end)})
	}
	slices.SortFunc(f.queue, func(a, b queuedRequest) int {
		return cmp.Or(compare(&p.Requests[a.request], &p.Requests[b.request]), int(a.request-b.request))
	})
	return f, nil
}

// sampleStarts picks instants so that a request covers about 64 of them on average.
func sampleStarts(requests []workload.Request) []time.Duration {
	starts := make([]time.Duration, len(requests))
	for i := range requests {
		starts[i] = requests[i].Start
	}
	slices.Sort(starts)
	covered := 0
	for i := range requests {
		first, _ := slices.BinarySearch(starts, requests[i].Start)
		end, _ := slices.BinarySearch(starts, requests[i].Finish)
		covered += end - first
	}
	var samples []time.Duration
	for i := 0; i < len(starts); i += 1 + covered/len(starts)/64 {
		samples = append(samples, starts[i])
	}
	return slices.Compact(samples)
}

func (f *firstFitter) fillHosts(ctx context.Context) {
	for h := 0; h < len(f.Hosts) && len(f.queue) > 0 && ctx.Err() == nil; h++ {
		f.fill(h, f.promised[h])
		f.promised[h] = nil
	}
}

func (f *firstFitter) fill(host int, line *timeline.Timeline) {
	room, rest := f.room, f.queue[:0]
	for s := range room {
		room[s] = line.Capacity()
	}
	for _, q := range f.queue {
		size := &f.sizes[q.size]
		if q.first < q.end && (lacks(&room[q.first], size) || lacks(&room[q.end-1], size) || lacks(&room[(q.first+q.end)/2], size)) {
			rest = append(rest, q)
			continue
		}
		r := &f.Requests[q.request]
		if !line.Fits(r.Start, r.Finish, r.Size) {
			rest = append(rest, q)
			continue
		}
		line.Add(r.Start, r.Finish, r.Size)
		f.slots[q.request] = cluster.Slot{Host: host, Start: r.Start}
		for s := q.first; s < q.end; s++ {
			for resource, amount := range size {
				room[s][resource] -= amount
			}
		}
	}
	f.queue = rest
}

// lacks is the opposite of Within, without copies or branches.
func lacks(room, size *cluster.Resources) bool {
	return (room[0]-size[0])|(room[1]-size[1])|(room[2]-size[2])|(room[3]-size[3]) < 0
}
