package admit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/timeline"
)

// promiseSteps bounds the fit tests that each of the two searches spends on one
// group of promises, since keeping them all is as hard as bin packing.
const promiseSteps = 3_000_000

// First fit tries three orders, and then up to roundsEach more for each promise of a group.
const orders, roundsEach = 3, 10

// promisedSlots places the promised requests of a valid problem. The others get NoHost.
func (p *Problem) promisedSlots() ([]cluster.Slot, error) {
	k := promiseKeeper{Problem: p, slots: booking.RefuseAll(len(p.Requests))}
	promised := booking.Which(len(p.Requests), func(i int) bool { return p.Requests[i].Promised })
	if promised == nil {
		return k.slots, nil
	}
	k.named, k.lines = booking.HostsByID(p.Hosts), p.calendars(nil)
	slices.SortStableFunc(promised, func(a, b int) int { return cmp.Compare(p.Requests[a].Start, p.Requests[b].Start) })
	// Promises that cannot meet in time are separate, smaller problems.
	first, end := 0, -booking.TimeLimit
	for n, i := range promised {
		end = max(end, p.Requests[i].Finish+p.Requests[i].MaxDelay)
		if n+1 == len(promised) || p.Requests[promised[n+1]].Start >= end {
			if err := k.keep(promised[first : n+1]); err != nil {
				return nil, err
			}
			first = n + 1
		}
	}
	return k.slots, nil
}

type promiseKeeper struct {
	*Problem
	slots []cluster.Slot
	lines booking.Calendars
	named map[string]int
	steps int
	// asksDevices says that some promise of the group has devices to choose.
	asksDevices bool
}

// keep places a group, given in order of start: by first fit in three orders, then
// with each request that was left out moved to the front, then by backtracking.
func (k *promiseKeeper) keep(group []int) error {
	var clash string
	var order []int
	var failed, most int
	failures := map[int]int{}
	k.steps, k.asksDevices = 0, slices.ContainsFunc(group, func(i int) bool {
		count, _ := k.Requests[i].Needs.Devices()
		return count > 0
	})
	for round := 0; round < orders || round < roundsEach*len(group) && k.steps < promiseSteps; round++ {
		if round < orders {
			order = k.ordered(group, round)
		} else {
			order = slices.Concat(order[failed:failed+1], order[:failed], order[failed+1:])
		}
		if failed = slices.IndexFunc(order, func(i int) bool { return !k.placeEarliest(i) }); failed < 0 {
			return nil
		}
		// The request that is left out most often is the likeliest cause.
		left := order[failed]
		if failures[left]++; failures[left] > most {
			most, clash = failures[left], k.clash(left, order[:failed])
		}
		if round == 0 && k.hopeless(left) {
			return fault.Inputf("the promises cannot all be kept: %s", clash)
		}
		for _, i := range order[:failed] {
			k.release(i)
		}
	}
	k.steps = 0
	if k.backtrack(k.ordered(group, 0)) {
		return nil
	}
	if k.steps >= promiseSteps || k.asksDevices {
		return fault.Inputf("no way was found to keep every promise, though naming hosts may show one: %s", clash)
	}
	return fault.Inputf("the promises cannot all be kept: %s", clash)
}

// hopeless reports whether no order helps request i, the first to be left out: it
// has no choice, nor had those before it, or no host suits it.
func (k *promiseKeeper) hopeless(i int) bool {
	r := &k.Requests[i]
	first, end := k.hostRange(i)
	return r.Host != "" && r.MaxDelay == 0 && !k.asksDevices || !k.lines[first:end].Suit(r)
}

// ordered puts those with no choice first, and the rest by start, size or deadline.
func (k *promiseKeeper) ordered(group []int, round int) []int {
	freedom := func(i int) int {
		switch r := &k.Requests[i]; {
		case r.Host == "":
			return 2
		case r.MaxDelay > 0:
			return 1
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(group), func(i, j int) int {
		a, b := &k.Requests[i], &k.Requests[j]
		ties := [...]int{0, slices.Compare(b.Size[:], a.Size[:]), cmp.Compare(a.Finish+a.MaxDelay, b.Finish+b.MaxDelay)}
		return cmp.Or(freedom(i)-freedom(j), ties[round])
	})
}

// hostRange returns the first host that request i may use, and one past the last.
func (k *promiseKeeper) hostRange(i int) (first, end int) {
	if h, ok := k.named[k.Requests[i].Host]; ok {
		return h, h + 1
	}
	return 0, len(k.Hosts)
}

func (k *promiseKeeper) earliest(i, host int) (time.Duration, bool) {
	k.steps++
	r := &k.Requests[i]
	return k.lines[host].Earliest(r, r.Start, r.Start+r.MaxDelay)
}

func (k *promiseKeeper) placeEarliest(i int) bool {
	best := cluster.Slot{Host: cluster.NoHost, Start: timeline.Forever}
	for h, end := k.hostRange(i); h < end && best.Start > k.Requests[i].Start; h++ {
		if start, ok := k.earliest(i, h); ok && start < best.Start {
			best = cluster.Slot{Host: h, Start: start}
		}
	}
	if best.Host != cluster.NoHost {
		k.slots[i] = k.lines.Book(&k.Requests[i], best.Host, best.Start)
	}
	return best.Host != cluster.NoHost
}

func (k *promiseKeeper) release(i int) {
	k.lines.Give(&k.Requests[i], k.slots[i])
	k.slots[i] = cluster.Slot{Host: cluster.NoHost}
}

// backtrack tries every host for each request, and every order of those that may be
// late, each at its earliest start. If any schedule exists, one of these does,
// unless it depends on the choice of devices, which is not searched.
func (k *promiseKeeper) backtrack(rest []int) bool {
	if len(rest) == 0 {
		return true
	}
	choices := rest
	if n := slices.IndexFunc(rest, func(i int) bool { return k.Requests[i].MaxDelay == 0 }); n >= 0 {
		rest[0], rest[n] = rest[n], rest[0]
		defer func() { rest[0], rest[n] = rest[n], rest[0] }()
		choices = rest[:1]
	}
	for n := range choices {
		rest[0], rest[n] = rest[n], rest[0]
		fitted, done := k.branch(rest[0], rest[1:])
		rest[0], rest[n] = rest[n], rest[0]
		if done || !fitted {
			return done
		}
	}
	return false
}

func (k *promiseKeeper) branch(i int, rest []int) (fitted, done bool) {
	for h, end := k.hostRange(i); h < end && k.steps < promiseSteps; h++ {
		if start, ok := k.earliest(i, h); ok {
			k.slots[i] = k.lines.Book(&k.Requests[i], h, start)
			if fitted = true; k.backtrack(rest) {
				return true, true
			}
			k.release(i)
		}
	}
	return fitted, false
}

// clash says which of the placed requests keep request i off the first host that
// suits it.
func (k *promiseKeeper) clash(i int, placed []int) string {
	r := &k.Requests[i]
	first, end := k.hostRange(i)
	for h := first; h < end; h++ {
		if !k.lines[h].Suits(r) {
			continue
		}
		at, resource, _ := k.lines[h].FirstFull(r, r.Start)
		var ids []string
		for _, j := range placed {
			if s, other := k.slots[j], &k.Requests[j]; s.Host == h && s.Start <= at && at < s.Start+other.Duration() && resource.Asked(other) > 0 {
				ids = append(ids, fmt.Sprintf("%q", other.ID))
			}
		}
		if shown := 8; len(ids) > shown {
			ids = append(ids[:shown], fmt.Sprintf("and %d more", len(ids)-shown))
		}
		short := resource.Name
		if r.Needs == nil && r.Size == (cluster.Resources{cluster.CPU: r.Size[cluster.CPU]}) {
			// A size that is one number may be a share of a machine rather than cores.
			short = "capacity"
		}
		text := fmt.Sprintf("%q clashes with %s over the %s of host %q", r.ID, strings.Join(ids, ", "), short, k.Hosts[h].ID)
		if r.Host == "" && len(k.Hosts) > 1 {
			text += ", and no other host has room"
		}
		return text
	}
	switch hosts := k.lines[first:end]; {
	case r.Needs != nil || !hosts.TooSmall(r):
		return fmt.Sprintf("no host may take %q: %s", r.ID, hosts.Obstacles(r))
	case r.Host != "":
		return fmt.Sprintf("%q is larger than its host %q", r.ID, r.Host)
	}
	return fmt.Sprintf("%q is larger than any host", r.ID)
}
