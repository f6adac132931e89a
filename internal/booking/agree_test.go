package booking_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/workload"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func admitBy(t *testing.T, c oracle.Calendar, policy string) (admit.Result, error) {
	p := &admit.Problem{Hosts: c.Hosts, Requests: c.Requests, Overcommit: c.Overcommit}
	return admit.Solve(t.Context(), p, must(admit.New(policy, 1)), admit.Options{Effort: 0.01})
}

func placeBy(t *testing.T, c oracle.Calendar, policy string) (place.Result, []cluster.Slot) {
	p := &place.Problem{Hosts: c.Hosts, Requests: c.Requests, Overcommit: c.Overcommit, Unit: time.Nanosecond}
	result := must(place.Solve(t.Context(), p, must(place.New(policy, 1)), place.Options{Effort: 0.002}))
	var slots []cluster.Slot
	for i, host := range result.Hosts {
		slots = append(slots, cluster.Slot{Host: host, Start: c.Requests[i].Start, GPUs: result.GPUs[i]})
	}
	return result, slots
}

func checked(c oracle.Calendar, slots []cluster.Slot) bool {
	var bookings []cluster.Booking
	for i, slot := range slots {
		if r := &c.Requests[i]; slot.Host != cluster.NoHost {
			bookings = append(bookings, cluster.Booking{ID: r.ID, Size: r.Size, Needs: r.Needs, Slot: slot, Finish: slot.Start + r.Duration()})
		}
	}
	return cluster.CheckBookings(c.Hosts, c.Overcommit, bookings) == nil
}

// Requests that all run at once come to one host in turn. The ledger, the checker, the
// calendar and both deciders must let in the same ones as the oracle.
func TestAllAgreeOnWhatFits(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(13, 1)), map[cluster.Cause]int{}
	for round := range 400 {
		c := oracle.NewCalendar(random, 1, 8)
		for i := range c.Requests {
			c.Requests[i].Start, c.Requests[i].Finish, c.Requests[i].MaxDelay = 0, 1, 0
		}
		admitted := must(admitBy(t, c, "fcfs")).Slots
		_, placed := placeBy(t, c, "fcfs")
		lines := booking.Empty(c.Hosts, c.Overcommit)
		for i := range c.Requests {
			r, before := &c.Requests[i], append(admitted[:i:i], cluster.Slot{Host: cluster.NoHost})
			choices, ledger := c.SlotsOn(before, i, 0, 0), cluster.NewLedger(c.At(before, 0).Snapshot)
			reason := lines[0].Refuses(r, 0, 1)
			seen[reason.Cause]++
			for who, fits := range map[string]bool{
				"the ledger": ledger.Fits(i, 0), "the calendar": lines[0].Fits(r, 0), "the calendar's reason": !reason.Refused(),
				"admit": admitted[i].Host == 0, "place": placed[i].Host == 0,
			} {
				if fits != (len(choices) > 0) {
					t.Fatalf("round %d, %s: %s says %v, and the oracle offers %v", round, r.ID, who, fits, choices)
				}
			}
			if other := ledger.Refusal(i, 0, 0); other != reason {
				t.Fatalf("round %d, %s: the ledger's reason is %+v, and the calendar's %+v", round, r.ID, other, reason)
			}
			for on := range cluster.Devices(2 << c.Hosts[0].GPUs) {
				if before[i] = (cluster.Slot{GPUs: on}); checked(c, before) != slices.Contains(choices, before[i]) {
					t.Fatalf("round %d, %s: the checker and the oracle differ on the devices %v", round, r.ID, on.Indices())
				}
			}
			if admitted[i].Host == 0 {
				lines.Take(r, admitted[i])
			}
		}
	}
	for _, cause := range []cluster.Cause{0, cluster.InMaintenance, cluster.LacksLabel, cluster.TooFewCores, cluster.WrongModel, cluster.Allocated} {
		if seen[cause] == 0 {
			t.Errorf("no case has the cause %d", cause)
		}
	}
}

// A calendar's indexes must give what the oracle finds by trying every instant and device.
func TestCalendarAgreesOverTime(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 2))
	for round := range 150 {
		c := oracle.NewCalendar(random, 1, 16)
		lines, slots := booking.Empty(c.Hosts, c.Overcommit), []cluster.Slot{}
		for i := range c.Requests {
			r, line := &c.Requests[i], lines[0]
			slots = append(slots, cluster.Slot{Host: cluster.NoHost})
			var choices []cluster.Slot
			latest := r.Start + 3
			for start := latest; start >= r.Start; start-- {
				found := c.SlotsOn(slots, i, 0, start)
				if line.Fits(r, start) != (len(found) > 0) {
					t.Fatalf("round %d: %s at %d: the oracle offers %v", round, r.ID, start, found)
				}
				if len(found) > 0 {
					choices = found
				}
			}
			if start, fits := line.Earliest(r, r.Start, latest); fits != (choices != nil) || fits && start != choices[0].Start {
				t.Fatalf("round %d: %s fits from %d (%v), and the oracle offers %v", round, r.ID, start, fits, choices)
			}
			if at, _, full := line.FirstFull(r, r.Start); line.Suits(r) && (full == line.Fits(r, r.Start) || full && !lastsUntil(c, slots, i, at)) {
				t.Fatalf("round %d: %s is first short at %d (%v)", round, r.ID, at, full)
			}
			if choices != nil {
				slots[i] = choices[random.IntN(len(choices))]
				lines.Take(r, slots[i])
			}
			if j := random.IntN(4 * len(slots)); j < len(slots) && slots[j].Host == 0 {
				lines.Give(&c.Requests[j], slots[j])
				slots[j].Host = cluster.NoHost
			}
		}
	}
}

// lastsUntil reports whether request i could stay on the first host until at, and no longer.
func lastsUntil(c oracle.Calendar, slots []cluster.Slot, i int, at time.Duration) bool {
	c.Requests = slices.Clone(c.Requests)
	stays := func(finish time.Duration) bool {
		c.Requests[i].Finish = finish
		return len(c.SlotsOn(slots, i, 0, c.Requests[i].Start)) > 0
	}
	return stays(at) && !stays(at+1)
}

// fitsAt reports whether any host could take a refused request beside the others.
func fitsAt(c oracle.Calendar, slots []cluster.Slot, i int, start time.Duration) bool {
	for host := range c.Hosts {
		if len(c.SlotsOn(slots, i, host, start)) > 0 {
			return true
		}
	}
	return false
}

func TestEveryAdmissionPassesTheOracle(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(13, 3)), map[admit.Cause]int{}
	for round := range 40 {
		c := oracle.NewCalendar(random, 3, 30)
		nothing := slices.Repeat([]cluster.Slot{{Host: cluster.NoHost}}, len(c.Requests))
		for _, policy := range admit.Policies() {
			if policy.Name == "wis" {
				continue // It refuses hosts that requests share.
			}
			result := must(admitBy(t, c, policy.Name))
			if i := c.Misfit(result.Slots); i >= 0 {
				t.Fatalf("round %d: %s gives %s the slot %+v", round, policy.Name, c.Requests[i].ID, result.Slots[i])
			}
			for _, f := range result.Refusals {
				seen[f.Cause]++
				r := &c.Requests[f.Request]
				right := !fitsAt(c, nothing, f.Request, 0)
				if f.Cause == admit.Full || f.Cause == admit.PassedOver {
					right = len(c.SlotsOn(result.Slots, f.Request, f.EarliestHost, f.Earliest)) > 0 && (f.Cause == admit.Full) == (f.Earliest > r.Start+r.MaxDelay)
					for start := r.Start; start < f.Earliest; start++ {
						right = right && !fitsAt(c, result.Slots, f.Request, start)
					}
				}
				if !right || f.Why.Refused() == (f.Cause == admit.PassedOver || f.Cause == admit.WrongShape) {
					t.Fatalf("round %d: %s refuses %s: %+v: %s", round, policy.Name, r.ID, f.Why, f.Reason(time.Duration.String))
				}
			}
		}
	}
	if len(seen) != int(admit.Unsuited) {
		t.Errorf("not every cause was met: %v", seen)
	}
}

// Large problems are cut into parts, and their few heavy requests are searched alone.
func TestLargeAdmissionsPassTheChecker(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 8))
	for round := range 4 {
		c := oracle.NewCalendar(random, 5, 2000)
		for i := range c.Requests {
			r := &c.Requests[i]
			if r.Start, r.Finish = r.Start/8, r.Start/8+r.Duration(); round%2 == 0 && i%20 == 0 {
				r.Weight *= 1000
			}
		}
		baseline, best := must(admitBy(t, c, "sawis")), must(admitBy(t, c, "best"))
		if !checked(c, best.Slots) || best.Weight <= baseline.Weight || baseline.Bound < best.Weight {
			t.Errorf("round %d: best earns %g, and sawis %g with the bound %g", round, best.Weight, baseline.Weight, baseline.Bound)
		}
	}
}

func TestEveryPlacementPassesTheOracle(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 4))
	for round := range 30 {
		c := oracle.NewCalendar(random, 4, 30)
		for i := range c.Requests {
			c.Requests[i].Promised = round%3 == 0 && i%2 == 0
		}
		for _, policy := range place.Policies() {
			result, slots := placeBy(t, c, policy.Name)
			if i := c.Misfit(slots); i >= 0 {
				t.Fatalf("round %d: %s gives %s the slot %+v", round, policy.Name, c.Requests[i].ID, slots[i])
			}
			for _, u := range result.Unplaced {
				if r := &c.Requests[u.Request]; fitsAt(c, slots, u.Request, r.Start) {
					t.Fatalf("round %d: %s leaves out %s, which fits: %s", round, policy.Name, r.ID, u.Reason(time.Duration.String))
				}
			}
		}
	}
}

func TestAdmissionBoundsAgainstBruteForce(t *testing.T) {
	random, proofs := rand.New(rand.NewPCG(13, 5)), map[string]int{}
	for round := range 200 {
		c := oracle.NewCalendar(random, 1+round%2, 6-round%2)
		if round%4 == 0 {
			for i := range c.Requests {
				c.Requests[i].Size[cluster.Memory], c.Requests[i].MaxDelay = c.Hosts[0].Size[cluster.Memory]*7/8, 0
			}
		}
		c.Requests[0].Promised, c.Requests[1].Promised = round%3 == 0, round%9 == 0
		if round%6 == 3 {
			c.Requests[0].Host = "h1"
		}
		most := -1.0
		c.EachAnswer(func(slots []cluster.Slot) { most = max(most, c.Weight(slots)) })
		for _, policy := range admit.Policies() {
			result, err := admitBy(t, c, policy.Name)
			switch {
			case err != nil && (most < 0 || strings.HasPrefix(err.Error(), "wis is for")):
			case err != nil || most < 0 || c.Misfit(result.Slots) >= 0:
				t.Fatalf("round %d: %s gives %v and %v, and the best weight is %g", round, policy.Name, result.Slots, err, most)
			case result.Bound < most || (result.Optimal || policy.Name == "best") && result.Weight != most:
				t.Fatalf("round %d: %s earns %g with the bound %g, and the best weight is %g", round, policy.Name, result.Weight, result.Bound, most)
			case result.Optimal && len(result.Refusals) > 0:
				proofs[policy.Name]++
			}
		}
	}
	if proofs["best"] == 0 || proofs["wis"] == 0 {
		t.Errorf("too few proofs were tested: %v", proofs)
	}
}

func TestPlacementBoundAgainstBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 6))
	for round := range 60 {
		c := oracle.NewCalendar(random, 3, 5)
		result, _ := placeBy(t, c, "best")
		c.Requests = slices.DeleteFunc(slices.Clone(c.Requests), func(r workload.Request) bool { return result.Hosts[r.ID[1]-'0'] == cluster.NoHost })
		for i := range c.Requests {
			c.Requests[i].Promised, c.Requests[i].MaxDelay = true, 0
		}
		least := math.Inf(1)
		c.EachAnswer(func(slots []cluster.Slot) {
			loads := make([]float64, len(c.Hosts))
			for i, slot := range slots {
				loads[slot.Host] += float64(c.Requests[i].Size[cluster.Memory]/cluster.GiB) * float64(c.Requests[i].Duration())
			}
			least = min(least, slices.Max(loads))
		})
		if result.Bound > least || result.CapacityMakespan < least {
			t.Fatalf("round %d: the bound is %g and the peak %g, but the least peak is %g", round, result.Bound, result.CapacityMakespan, least)
		}
	}
}

func TestFewestHostsAgainstBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 7))
	for round := range 100 {
		c := oracle.NewCalendar(random, 2, 5+round%2*25)
		fleet, err := admit.Fewest(t.Context(), &admit.Problem{Hosts: c.Hosts, Requests: c.Requests, Overcommit: c.Overcommit}, admit.Options{Effort: 0.001})
		if err != nil && !c.Hosts[0].Usable() && !c.Hosts[1].Usable() {
			continue
		}
		if c.Hosts = fleet.Hosts; err != nil || c.Misfit(fleet.Slots) >= 0 || fleet.Bound > len(fleet.Hosts) {
			t.Fatalf("round %d: %+v, %v", round, fleet, err)
		}
		if round%2 == 1 || fleet.Bound == 0 {
			continue
		}
		for i := range c.Requests {
			c.Requests[i].Promised = !slices.Contains(fleet.TooLarge, i)
		}
		c.Hosts = c.Hosts[:fleet.Bound-1]
		c.EachAnswer(func(slots []cluster.Slot) {
			t.Fatalf("round %d: the bound is %d, but %v needs fewer", round, fleet.Bound, slots)
		})
	}
}

// hostsOnly is a user's policy that names no devices.
type hostsOnly []int

func (hosts hostsOnly) Place(context.Context, *place.Problem, place.Options) (place.Answer, error) {
	return place.Answer{Hosts: hosts}, nil
}

func sharesOfTwoGPUs(count int) ([]cluster.Host, []workload.Request) {
	requests := make([]workload.Request, count)
	for i := range requests {
		requests[i] = workload.Request{ID: fmt.Sprint("r", i), Finish: 9, Needs: &cluster.Needs{GPU: cluster.Whole * 6 / 10}}
	}
	return []cluster.Host{{ID: "h", Size: cluster.Resources{cluster.Core}, GPUs: 2}}, requests
}

func TestSolveChoosesDevicesForAPolicyThatNamesNone(t *testing.T) {
	hosts, requests := sharesOfTwoGPUs(3)
	p := &place.Problem{Hosts: hosts, Requests: requests}
	if result, err := place.Solve(t.Context(), p, hostsOnly{0, cluster.NoHost, 0}, place.Options{}); err != nil || !slices.Equal(result.GPUs, []cluster.Devices{1, 0, 2}) {
		t.Errorf("got %v, %v", result.GPUs, err)
	}
	if _, err := place.Solve(t.Context(), p, hostsOnly{0, 0, 0}, place.Options{}); err == nil {
		t.Error("a share spans two devices")
	}
}

func TestDeskFreesTheDeviceOfACancelledBooking(t *testing.T) {
	hosts, requests := sharesOfTwoGPUs(3)
	desk := must(admit.NewDesk(hosts, admit.FirstCome))
	must(desk.Book(0, requests[0]))
	second := must(desk.Book(0, requests[1]))
	if third := must(desk.Book(0, requests[2])); third.Accepted() || third.Refusal.Why.What != booking.GPU {
		t.Errorf("got %+v", third)
	}
	desk.Cancel(requests[1].ID)
	if third := must(desk.Book(0, requests[2])); third.Slot != second.Slot {
		t.Errorf("got %+v, want %+v", third.Slot, second.Slot)
	}
}
