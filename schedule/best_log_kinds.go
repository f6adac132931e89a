package schedule

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// kind is the jobs that a scheduler cannot tell apart: one user's, with one size and request.
// They start in order of arrival.
type kind struct {
	// job is the oldest that waits, and waiting holds the Index of each.
	job     WaitingJob
	waiting []int32
	record
	request *record
	user    *user
	// listed says that it is among the kinds in view or aside.
	listed bool

	// These hold while the user's changes stay at predictedAt. All but share and the durations are logarithms.
	predictedAt                                       int32
	share, logShare, logRequest, weight, length, rank float32
	// work is that of one job, in days of the whole cluster.
	work float32
	// passing and yielding are the run times that are held against the two reservations.
	passing, yielding time.Duration
}

type requestKey struct {
	user     *user
	expected time.Duration
}

type kindKey struct {
	requestKey
	class
}

// kindsInView bounds the work of a decision, as Slurm's default_queue_depth does.
const kindsInView = 128

// kinds sorts the jobs of one set.
type kinds struct {
	users    map[string]*user
	requests map[requestKey]*record
	all      map[kindKey]*kind
	// These are by a job's Index: its kind, its start, and its work as predicted when it came.
	of     []*kind
	starts []time.Duration
	works  []float32
	// Of the kinds that wait, those with the highest priority are in view, and the rest aside.
	inView []*kind
	aside  byRank
}

func (ks *kinds) reset(jobs int) {
	if len(ks.of) != jobs {
		ks.of, ks.starts, ks.works = make([]*kind, jobs), make([]time.Duration, jobs), make([]float32, jobs)
	}
	ks.users, ks.requests, ks.all = map[string]*user{}, map[requestKey]*record{}, map[kindKey]*kind{}
	ks.inView, ks.aside = ks.inView[:0], ks.aside[:0]
}

// join adds a job to its kind, in order of arrival.
func (ks *kinds) join(s *State, index int32) *kind {
	j := waitingJob(s.jobs, int(index))
	u := ks.users[s.User(j.Index)]
	if u == nil {
		u = &user{changes: 1}
		ks.users[s.User(j.Index)] = u
	}
	key := kindKey{requestKey{u, j.Expected}, s.exactClass(&j)}
	k := ks.all[key]
	if k == nil {
		if ks.requests[key.requestKey] == nil {
			ks.requests[key.requestKey] = new(record)
		}
		k = &kind{request: ks.requests[key.requestKey], user: u, logRequest: log2(boundedSeconds(j.Expected))}
		ks.all[key] = k
	}
	at := len(k.waiting)
	if at > 0 && s.arrivals[index] < s.arrivals[k.waiting[at-1]] { // It was stopped, and queues again.
		at, _ = slices.BinarySearchFunc(k.waiting, s.arrivals[index], func(i, arrival int32) int { return int(s.arrivals[i] - arrival) })
	}
	if at == 0 {
		k.job = j
	}
	k.waiting, k.predictedAt, ks.of[index] = slices.Insert(k.waiting, at, index), 0, k
	if !k.listed {
		k.listed, ks.inView = true, append(ks.inView, k)
	}
	return k
}

func (k *kind) leave(s *State, index int32) {
	at := slices.Index(k.waiting, index)
	copy(k.waiting[1:], k.waiting[:at])
	if k.waiting, k.predictedAt = k.waiting[1:], 0; len(k.waiting) > 0 {
		k.job = waitingJob(s.jobs, int(k.waiting[0]))
	}
}

// bringIntoView leaves in view only kinds that wait, each with a fresh prediction.
func (ks *kinds) bringIntoView(predict func(*kind)) {
	view := ks.inView[:0]
	admit := func(k *kind) {
		if k.listed = len(k.waiting) > 0; !k.listed {
			return
		}
		if view = append(view, k); k.predictedAt != k.user.changes {
			predict(k)
		}
	}
	for _, k := range ks.inView {
		admit(k)
	}
	if len(view) > kindsInView {
		slices.SortStableFunc(view, func(a, b *kind) int { return cmp.Compare(b.rank, a.rank) })
		for _, k := range view[kindsInView:] {
			heap.Push(&ks.aside, setAside{k, k.rank})
		}
		view = view[:kindsInView]
	}
	for len(view) < kindsInView && len(ks.aside) > 0 {
		admit(heap.Pop(&ks.aside).(setAside).kind)
	}
	ks.inView = view
}

// setAside keeps the rank that a kind had when it left the view.
type setAside struct {
	kind *kind
	rank float32
}

// byRank is a heap with the highest rank on top.
type byRank []setAside

func (h byRank) Len() int           { return len(h) }
func (h byRank) Less(i, j int) bool { return h[i].rank > h[j].rank }
func (h byRank) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byRank) Push(x any)        { *h = append(*h, x.(setAside)) }

func (h *byRank) Pop() (last any) {
	last, *h = (*h)[len(*h)-1], (*h)[:len(*h)-1]
	return last
}

// dominantShare returns the largest share that a size has of any resource.
func dominantShare(size, capacity *cluster.Resources) (share float32) {
	for r, whole := range capacity {
		if whole > 0 {
			share = max(share, float32(size[r])/float32(whole))
		}
	}
	return share
}
