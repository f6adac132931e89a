package repack

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// A part this small stays in one core's cache, and still has room for exchanges.
const (
	hostsPerPart    = 12
	requestsPerPart = 500
)

// part is some hosts from one time until another, and the requests that may change there.
type part struct {
	hosts       []int
	from, until time.Duration
	// movable requests lie within the part. Fixed ones are accepted and reach beyond it.
	movable, fixed []int32
	seed           uint64
}

func (s *search) whole() *part {
	p := &part{from: math.MinInt64, until: math.MaxInt64, seed: s.random.Uint64()}
	for h := range s.Hosts {
		p.hosts = append(p.hosts, h)
	}
	for i := range s.Requests {
		p.movable = append(p.movable, int32(i))
	}
	return p
}

// cut deals the hosts into groups and the calendar into windows, at random. It
// returns the parts, largest first, and how many requests may move in them.
func (s *search) cut() (parts []*part, movable int) {
	wanted := min(max(len(s.Requests)/requestsPerPart, 2), 16)
	groups := (len(s.Hosts) + hostsPerPart - 1) / hostsPerPart
	windows := (wanted + groups - 1) / groups
	if s.random.IntN(4) == 0 {
		// Long requests can move only when time is not cut.
		windows, groups = 1, max(groups, min(len(s.Hosts)/4, 2))
	}
	edges := s.edges(windows)
	windows = len(edges) - 1
	groupOf, members := make([]int, len(s.Hosts)), make([][]int, groups)
	for i, h := range s.random.Perm(len(s.Hosts)) {
		groupOf[h], members[i%groups] = i%groups, append(members[i%groups], h)
	}
	for i := range groups * windows {
		parts = append(parts, &part{hosts: members[i/windows], from: edges[i%windows], until: edges[i%windows+1], seed: s.random.Uint64()})
	}
	for i, slot := range s.slots {
		r := &s.Requests[i]
		var group int
		if slot.Host == cluster.NoHost {
			slot.Start, group = r.Start, s.random.IntN(groups)
		} else {
			group = groupOf[slot.Host]
		}
		finish, row := slot.Start+r.Duration(), parts[group*windows:][:windows]
		w := sort.Search(windows, func(w int) bool { return row[w].until > slot.Start })
		if finish <= row[w].until {
			row[w].movable, movable = append(row[w].movable, int32(i)), movable+1
			continue
		}
		for ; slot.Host != cluster.NoHost && w < windows && row[w].from < finish; w++ {
			row[w].fixed = append(row[w].fixed, int32(i))
		}
	}
	parts = slices.DeleteFunc(parts, func(p *part) bool { return len(p.movable) == 0 })
	slices.SortStableFunc(parts, func(a, b *part) int { return len(b.movable) - len(a.movable) })
	return parts, movable
}

// edges cuts the calendar into windows with about as many requests each. The first
// and last share one window's worth, so that the cuts fall anywhere.
func (s *search) edges(windows int) []time.Duration {
	const samples = 64
	edges := []time.Duration{math.MinInt64}
	if windows > 1 {
		starts := make([]time.Duration, samples*windows)
		for i := range starts {
			starts[i] = s.Requests[s.random.IntN(len(s.Requests))].Start
		}
		slices.Sort(starts)
		for i := s.random.IntN(samples); i < len(starts); i += samples {
			edges = append(edges, starts[i])
		}
	}
	return slices.Compact(append(edges, math.MaxInt64))
}
