package schedule

import (
	"math"
	"sort"

	"github.com/tonnage/tonnage/cluster"
)

// searcher is a policy that reads the queue only through [State.find], its history, and the
// first of Waiting and of Startable. So a long queue need not be listed for it at each decision.
type searcher interface{ searches() }

// fixedRanker is a searcher whose rank of a job never changes.
type fixedRanker interface{ fixedRank(*WaitingJob) float64 }

// ranking returns the lowest rank that a job could have whose fields lie between those of
// least and most, which for a single job are the same. Host is the first where least
// could start. A rank of [never] rules the jobs out.
type ranking func(least, most *WaitingJob, host int) float64

var never = math.Inf(1)

// search asks for the waiting job of lowest rank, and of those the oldest.
type search struct {
	rank ranking
	// fixed says that the rank is the policy's [fixedRanker] one.
	fixed bool
	// Unless anywhere is set, the job must be able to start now without delaying beside, which may be nil.
	anywhere bool
	beside   *Reservation
}

func byAge(_, _ *WaitingJob, _ int) float64 { return 0 }

func byLength(least, _ *WaitingJob, _ int) float64 { return float64(least.Expected) }

// find returns the job that a search asks for, or [Wait].
func (s *State) find(by search) Action {
	if s.index != nil {
		return s.findIn(s.index, by)
	}
	best, lowest := Wait(), never
	if by.anywhere {
		for i := range s.Waiting {
			if rank := by.rank(&s.Waiting[i], &s.Waiting[i], cluster.NoHost); rank < lowest {
				best.Job, lowest = i, rank
			}
		}
		return best
	}
	for _, a := range s.Startable {
		j := &s.Waiting[a.Job]
		if r := by.beside; r != nil && a.Host == r.Host && s.delays(j, r) {
			if a.Host = s.hostFor(j, r); a.Host == cluster.NoHost {
				continue
			}
		}
		if rank := by.rank(j, j, a.Host); rank < lowest {
			best, lowest = a, rank
		}
	}
	return best
}

func (s *State) findIn(x *index, by search) Action {
	var one [1]match
	if found := x.first(s, by, one[:]); len(found) > 0 {
		return Action{s.position(found[0].node.job.Index), found[0].host}
	}
	return Wait()
}

// position returns where in Waiting the job with an Index is, or belongs.
func (s *State) position(index int) int {
	arrival := s.arrivals[index]
	return sort.Search(len(s.Waiting), func(i int) bool { return s.arrivals[s.Waiting[i].Index] >= arrival })
}
