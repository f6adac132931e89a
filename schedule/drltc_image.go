package schedule

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/schedule/internal/neural"
)

// The image has a tile for each slot. A row of a tile is a step of time, and its
// width the whole capacity; a pixel holds how much of it is covered. The counts of
// slots and rows are DeepRM's.
const (
	imageSlots = 10
	tileRows   = 20
	tileWidth  = 4
	tileSize   = tileRows * tileWidth
	// drawnResources are the first of [cluster.Resources]: CPU, memory and storage.
	drawnResources = 3
	// meanRows is how many rows a job of mean length covers, so that one five times as long fits.
	meanRows = 4
)

// The blocks of a tile, which are the network's channels.
const (
	poolBlocks = 0
	jobBlocks  = poolBlocks + drawnResources
	// slackBlock is filled for as long as the job can wait and meet its deadline.
	slackBlock = jobBlocks + drawnResources
	// maskBlock is filled if the job cannot start now.
	maskBlock  = slackBlock + 1
	tileBlocks = maskBlock + 1
)

// slot is a job that the policy sees, and how to start it. That is Wait if it cannot start.
type slot struct {
	job   *WaitingJob
	start Action
}

func (s slot) masked() bool { return s.start.Job < 0 }

// before puts the jobs that can start first. By deadline alone, a long queue fills
// the slots with jobs that do not fit, and the cluster idles.
func (s slot) before(other slot) bool {
	if s.masked() != other.masked() {
		return other.masked()
	}
	return byDeadline(s.job, other.job) < 0
}

// observation is what drltc sees of a state.
type observation struct {
	step time.Duration
	// upcoming holds the foreseen jobs by deadline. Those that arrive are weeded out
	// as they reach the front.
	upcoming []WaitingJob
	slots    []slot
	pixels   []float32
}

// byDeadline puts jobs without a deadline last, and equals in order of arrival.
func byDeadline(a, b *WaitingJob) int {
	if a.Deadline != b.Deadline {
		return cmp.Compare(cmp.Or(a.Deadline, math.MaxInt64), cmp.Or(b.Deadline, math.MaxInt64))
	}
	return cmp.Or(cmp.Compare(a.Submit, b.Submit), a.Index-b.Index)
}

// foresee shows the observation every job of the set that is about to run.
func (v *observation) foresee(p *Problem, jobs []int32) {
	v.upcoming = make([]WaitingJob, len(jobs))
	for i, index := range jobs {
		v.upcoming[i] = waitingJob(p.Jobs, int(index))
	}
	slices.SortFunc(v.upcoming, func(a, b WaitingJob) int { return byDeadline(&a, &b) })
}

// fill puts the first jobs into the slots.
func (v *observation) fill(s *State) {
	v.slots = v.slots[:0]
	startable := s.Startable
	for i := range s.Waiting {
		start := Wait()
		if len(startable) > 0 && startable[0].Job == i {
			start, startable = startable[0], startable[1:]
		}
		v.offer(slot{&s.Waiting[i], start})
	}
	kept, seen := 0, 0
	for ; seen < len(v.upcoming) && kept < imageSlots; seen++ {
		if v.upcoming[seen].Submit > s.Now {
			v.upcoming[kept], kept = v.upcoming[seen], kept+1
		}
	}
	copy(v.upcoming[seen-kept:], v.upcoming[:kept])
	v.upcoming = v.upcoming[seen-kept:]
	for i := range kept {
		v.offer(slot{&v.upcoming[i], Wait()})
	}
}

func (v *observation) offer(s slot) {
	at := len(v.slots)
	for at > 0 && s.before(v.slots[at-1]) {
		at--
	}
	if at < imageSlots {
		v.slots = slices.Insert(v.slots[:min(len(v.slots), imageSlots-1)], at, s)
	}
}

// draw returns the tiles of the filled slots, as a batch.
func (v *observation) draw(s *State) []float32 {
	step := float32(v.step)
	// Jobs on another scale of time than the model's would all look alike.
	if mean := float32(s.Past.Expected * 1e9); mean > tileRows*step || mean > 0 && mean < step/2 {
		step = mean / meanRows
	}
	row := func(t time.Duration) float32 { return float32(t-s.Now) / step }
	v.pixels = neural.Zeros(v.pixels, tileBlocks*len(v.slots)*tileSize)
	block := func(b, slot int) []float32 { return v.pixels[(b*len(v.slots)+slot)*tileSize:][:tileSize] }
	for r, capacity := range s.Capacity[:drawnResources] {
		if capacity == 0 {
			continue
		}
		// The jobs that end last lie leftmost. One that has overrun gets one more row.
		pool, left, scale := block(poolBlocks+r, 0), float32(0), tileWidth/float32(capacity)
		for i := len(s.Running) - 1; i >= 0; i-- {
			right, end := left+scale*float32(s.Running[i].Size[r]), row(s.Running[i].End)
			if end <= 0 {
				end = 1
			}
			paint(pool, 0, end, left, right)
			left = right
		}
		for i, slot := range v.slots {
			copy(block(poolBlocks+r, i), pool)
			top := max(row(slot.job.Submit), 0)
			paint(block(jobBlocks+r, i), top, top+float32(slot.job.Expected)/step, 0, scale*float32(slot.job.Size[r]))
		}
	}
	for i, slot := range v.slots {
		if slot.job.Deadline > 0 {
			paint(block(slackBlock, i), 0, 1+row(slot.job.Deadline-slot.job.Expected), 0, tileWidth)
		}
		if slot.masked() {
			paint(block(maskBlock, i), 0, tileRows, 0, tileWidth)
		}
	}
	return v.pixels
}

// paint adds a rectangle to a block, cut off at its edges.
func paint(block []float32, top, bottom, left, right float32) {
	top, bottom, right = min(top, tileRows), min(bottom, tileRows), min(right, tileWidth)
	var widths [tileWidth]float32
	for x := range widths {
		widths[x] = max(min(right, float32(x+1))-max(left, float32(x)), 0)
	}
	for y := int(top); float32(y) < bottom; y++ {
		height := float32(1)
		if at := float32(y); at < top || at+1 > bottom {
			height = min(bottom, at+1) - max(top, at)
		}
		row := (*[tileWidth]float32)(block[y*tileWidth:])
		for x, width := range &widths {
			row[x] += height * width
		}
	}
}
