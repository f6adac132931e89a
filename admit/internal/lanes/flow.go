package lanes

import (
	"math"
	"slices"
	"time"
)

// interval is a request as an arc from one node of its class's time line to a later one.
type interval struct {
	request  int
	from, to int32
	weight   int64
	taken    bool
}

// flow finds the best use of 1, 2, 3... equal lanes. A lane is one unit of flow
// along the time line, which either idles or runs an interval.
type flow struct {
	intervals []interval // in order of start
	touching  [][]int32  // the intervals that start or end at each node
	idle      []int32    // lanes that idle from each node to the next
	// price keeps the reduced cost of every open arc from being negative.
	price, distance []int64
	via             []int32
	queue           queue
	gains           []int64   // what each lane added, never rising
	flipped         [][]int32 // the intervals that each lane took or gave up
	full            bool      // another lane would add nothing
}

// The ways into a node other than by an interval.
const (
	fromEarlier = -1 - iota
	fromLater
)

// newFlow takes intervals in order of start, and when each starts and finishes.
func newFlow(intervals []interval, starts, finishes []time.Duration) *flow {
	// Starts with no finish between them share a node.
	ends := slices.Sorted(slices.Values(finishes))
	var firsts []time.Duration
	ended := 0
	for i, start := range starts {
		before := ended
		for ended < len(ends) && ends[ended] <= start {
			ended++
		}
		if i == 0 || ended > before {
			firsts = append(firsts, start)
		}
		intervals[i].from = int32(len(firsts) - 1)
	}
	n := len(firsts) + 1
	f := &flow{
		intervals: intervals, touching: make([][]int32, n), idle: make([]int32, n),
		price: make([]int64, n), distance: make([]int64, n), via: make([]int32, n),
	}
	for i := range intervals {
		j := &intervals[i]
		to, _ := slices.BinarySearch(firsts, finishes[i])
		j.to = int32(to)
		f.touching[j.from] = append(f.touching[j.from], int32(i))
		f.touching[j.to] = append(f.touching[j.to], int32(i))
	}
	for node := 1; node < n; node++ {
		f.price[node] = f.price[node-1]
		for _, i := range f.touching[node] {
			if j := &intervals[i]; int(j.to) == node {
				f.price[node] = min(f.price[node], f.price[j.from]-j.weight)
			}
		}
	}
	return f
}

// addLane sends one more unit along the cheapest path, or finds the flow full.
func (f *flow) addLane() {
	f.reprice()
	last := int32(len(f.price) - 1)
	gain := f.price[0] - f.price[last]
	if gain <= 0 {
		f.full = true
		return
	}
	var flipped []int32
	for node := last; node != 0; {
		switch via := f.via[node]; via {
		case fromEarlier:
			node--
			f.idle[node]++
		case fromLater:
			f.idle[node]--
			node++
		default:
			j := &f.intervals[via]
			j.taken = !j.taken
			flipped = append(flipped, via)
			node = j.from + j.to - node
		}
	}
	f.gains, f.flipped = append(f.gains, gain), append(f.flipped, flipped)
}

// reprice runs Dijkstra's algorithm on reduced costs and adds the distances to the prices.
func (f *flow) reprice() {
	price, distance := f.price, f.distance
	for i := range distance {
		distance[i] = math.MaxInt64
	}
	distance[0] = 0
	f.queue.restart()
	reach := func(node, via int32, cost int64) {
		if d := cost - price[node]; d < distance[node] {
			distance[node], f.via[node] = d, via
			f.queue.push(entry{d, node})
		}
	}
	for e, ok := (entry{}), true; ok; e, ok = f.queue.pop() {
		if e.distance > distance[e.node] {
			continue
		}
		node, cost := e.node, e.distance+price[e.node]
		if int(node)+1 < len(price) {
			reach(node+1, fromEarlier, cost)
		}
		if node > 0 && f.idle[node-1] > 0 {
			reach(node-1, fromLater, cost)
		}
		for _, i := range f.touching[node] {
			if j := &f.intervals[i]; !j.taken && j.from == node {
				reach(j.to, i, cost-j.weight)
			} else if j.taken && j.to == node {
				reach(j.from, i, cost+j.weight)
			}
		}
	}
	for i, d := range distance {
		price[i] += d
	}
}

// assign gives each interval chosen for that many lanes to one of them. It spends the flow.
func (f *flow) assign(lanes int, place func(request, lane int)) {
	for _, flipped := range f.flipped[lanes:] {
		for _, i := range flipped {
			f.intervals[i].taken = !f.intervals[i].taken
		}
	}
	free := make([]int, lanes)
	for i := range free {
		free[i] = lanes - 1 - i
	}
	laneOf := make([]int, len(f.intervals))
	for node, touching := range f.touching {
		// Jobs are in order of start, so those that end here come first.
		for _, i := range touching {
			if j := &f.intervals[i]; j.taken && int(j.to) == node {
				free = append(free, laneOf[i])
			} else if j.taken {
				laneOf[i], free = free[len(free)-1], free[:len(free)-1]
				place(j.request, laneOf[i])
			}
		}
	}
}
