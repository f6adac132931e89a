package admit

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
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
	slots []cluster.Slot
	lines booking.Calendars
	queue []queuedRequest
	most  cluster.Resources
	room  []roughSize
}

// queuedRequest covers the samples from first until just before end.
type queuedRequest struct {
	size                roughSize
	request, first, end int32
}

// roughSize holds the leading 15 bits of each resource, so that one subtraction compares
// them all. Rounding down may let a request through to the exact test, but never stops one that fits.
type roughSize uint64

// guardBits lie above each resource of a room. Taking more than there is clears one.
const guardBits roughSize = 0x8000_8000_8000_8000

func (f *firstFitter) rough(size cluster.Resources) roughSize {
	var packed roughSize
	for r, most := range f.most {
		packed = packed<<16 | roughSize(min(size[r], most)>>max(0, bits.Len64(uint64(most))-15))
	}
	return packed
}

// newFirstFitter queues the requests that are not promised. Ties keep input order.
func newFirstFitter(p *Problem, compare func(a, b *workload.Request) int) (*firstFitter, error) {
	slots, err := p.promisedSlots()
	if err != nil {
		return nil, err
	}
	return p.fitterOver(slots, func(a, b int32) int { return compare(&p.Requests[a], &p.Requests[b]) }), nil
}

// fitterOver queues the requests that have no slot yet.
func (p *Problem) fitterOver(slots []cluster.Slot, compare func(a, b int32) int) *firstFitter {
	f := &firstFitter{Problem: p, slots: slots, lines: p.calendars(slots), most: p.mostOfEach()}
	samples := sampleStarts(p.Requests)
	f.room, f.queue = make([]roughSize, len(samples)), make([]queuedRequest, 0, len(slots))
	for i := range p.Requests {
		r := &p.Requests[i]
		if slots[i].Host != cluster.NoHost {
			continue
		}
		first, _ := slices.BinarySearch(samples, r.Start)
		end, _ := slices.BinarySearch(samples, r.Finish)
		f.queue = append(f.queue, queuedRequest{f.rough(r.Size), int32(i), int32(first), int32(end)})
	}
	slices.SortFunc(f.queue, func(a, b queuedRequest) int {
		return cmp.Or(compare(a.request, b.request), int(a.request-b.request))
	})
	return f
}

// samplesEach is how many samples a request covers on average: enough to catch most
// peaks, and few enough that booking it stays cheap.
const samplesEach = 64

// sampleStarts picks the instants at which room is sampled.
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
	for i := 0; i < len(starts); i += 1 + covered/len(starts)/samplesEach {
		samples = append(samples, starts[i])
	}
	return slices.Compact(samples)
}

func (f *firstFitter) fillHosts(ctx context.Context) {
	for h := 0; h < len(f.Hosts) && len(f.queue) > 0 && ctx.Err() == nil; h++ {
		f.fill(h)
	}
}

// fill drops the host's calendar when it is done, so that only one is ever full.
func (f *firstFitter) fill(host int) {
	line := f.lines[host]
	empty := guardBits | f.rough(line.Sizes.Capacity())
	for s := range f.room {
		f.room[s] = empty
	}
	kept := 0
	for next := 0; next < len(f.queue); next++ {
		blocked := moveBlocked(f.queue[kept:], f.queue[next:], f.room)
		if kept, next = kept+blocked, next+blocked; next == len(f.queue) {
			break
		}
		q := f.queue[next]
		r := &f.Requests[q.request]
		if !line.Fits(r, r.Start) {
			f.queue[kept] = q
			kept++
			continue
		}
		f.slots[q.request] = f.lines.Book(r, host, r.Start)
		for s := q.first; s < q.end; s++ {
			f.room[s] -= q.size
		}
	}
	f.queue, f.lines[host] = f.queue[:kept], nil
}

// moveBlocked copies requests for as long as the samples show that they cannot fit,
// and returns how many.
func moveBlocked(to, from []queuedRequest, room []roughSize) int {
	for n, q := range from {
		if q.first == q.end || (room[q.first]-q.size)&(room[(q.first+q.end)>>1]-q.size)&(room[q.end-1]-q.size)&guardBits == guardBits {
			return n
		}
		to[n] = q
	}
	return len(from)
}
