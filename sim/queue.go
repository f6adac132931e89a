package sim

import "time"

// taskQueue holds a VM's waiting tasks in a lane for each size, so that finding
// the first that fits does not depend on how many wait.
type taskQueue struct {
	length int
	lanes  []lane
}

type lane struct {
	cores int64
	ranks []int32
	head  int
}

func (q *taskQueue) push(rank int32, cores int64) {
	q.length++
	for i := range q.lanes {
		if l := &q.lanes[i]; l.cores == cores {
			l.ranks = append(l.ranks, rank)
			return
		}
	}
	q.lanes = append(q.lanes, lane{cores: cores, ranks: []int32{rank}})
}

// oldestWithin returns the lane whose head has waited longest of those that fit.
func (q *taskQueue) oldestWithin(cores int64) *lane {
	var oldest *lane
	for i := range q.lanes {
		l := &q.lanes[i]
		if l.cores <= cores && l.head < len(l.ranks) && (oldest == nil || l.ranks[l.head] < oldest.ranks[oldest.head]) {
			oldest = l
		}
	}
	return oldest
}

func (q *taskQueue) pop(l *lane) {
	q.length--
	if l.head++; l.head == len(l.ranks) {
		l.ranks, l.head = l.ranks[:0], 0
	}
}

// runningTask is a task that holds cores, or a share of them.
type runningTask struct {
	// finish is the reading of the VM's clock at which the task ends.
	finish float64
	taskKey
	// submit is kept here, as the list of tasks has left the cache by the time one ends.
	submit time.Duration
	// activity is nil for a task that uses its cores fully and nothing else.
	activity *activity
}

// taskKey makes a runningTask four words, which the compiler keeps in registers.
type taskKey struct{ rank, cores int32 }

// taskHeap keeps the task that ends first at index 0.
type taskHeap []runningTask

func (h *taskHeap) push(t runningTask) {
	*h = append(*h, runningTask{})
	h.rise(len(*h)-1, t)
}

func (h *taskHeap) pop() runningTask {
	end := len(*h) - 1
	first, last := (*h)[0], (*h)[end]
	*h = (*h)[:end]
	if end > 0 {
		h.sink(0, last)
	}
	return first
}

// place puts t into the hole at i, moving the hole up or down as the order needs.
func (h taskHeap) place(i int, t runningTask) {
	if i > 0 && t.finish < h[(i-1)/2].finish {
		h.rise(i, t)
	} else {
		h.sink(i, t)
	}
}

func (h taskHeap) rise(i int, t runningTask) {
	for i > 0 && t.finish < h[(i-1)/2].finish {
		h.put(i, h[(i-1)/2])
		i = (i - 1) / 2
	}
	h.put(i, t)
}

func (h taskHeap) sink(i int, t runningTask) {
	for child := 2*i + 1; child < len(h); child = 2*i + 1 {
		if child+1 < len(h) && h[child+1].finish < h[child].finish {
			child++
		}
		if h[child].finish >= t.finish {
			break
		}
		h.put(i, h[child])
		i = child
	}
	h.put(i, t)
}

func (h taskHeap) put(i int, t runningTask) {
	h[i] = t
	if t.activity != nil {
		t.activity.slot = i
	}
}
