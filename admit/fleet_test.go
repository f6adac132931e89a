package admit

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// packsInto tries every host and start for the requests after those booked.
func packsInto(hosts []cluster.Host, requests []workload.Request, booked []cluster.Booking) bool {
	if cluster.CheckBookings(hosts, cluster.Overcommit{}, booked) != nil {
		return false
	}
	if len(booked) == len(requests) {
		return true
	}
	r := requests[len(booked)]
	for h := range hosts {
		for late := range r.MaxDelay + 1 {
			b := cluster.Booking{Size: r.Size, Slot: cluster.Slot{Host: h, Start: r.Start + late}, Finish: r.Finish + late}
			if packsInto(hosts, requests, append(booked, b)) {
				return true
			}
		}
	}
	return false
}

func TestFewestMatchesBruteForce(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := &Problem{Hosts: []cluster.Host{{ID: "a", Size: cluster.Resources{10, 10}}, {ID: "b", Size: cluster.Resources{7, 12}}}[:1+seed%2]}
		for i := range 6 {
			start := time.Duration(random.IntN(4))
			p.Requests = append(p.Requests, workload.Request{
				ID: strconv.Itoa(i), Start: start, Finish: start + time.Duration(1+random.IntN(4)), MaxDelay: time.Duration(random.IntN(4) / 3),
				Size: cluster.Resources{1 + random.Int64N(8), random.Int64N(7)},
			})
		}
		want := 1
		for !packsInto(p.fleetOf(want), p.Requests, nil) {
			want++
		}
		fleet, err := Fewest(t.Context(), p, Options{Effort: 0.01})
		if err != nil || len(fleet.Hosts) != want || fleet.Bound > want || fleet.Bound < 1 {
			t.Errorf("seed %d: %d machines, bound %d, error %v; want %d", seed, len(fleet.Hosts), fleet.Bound, err, want)
		}
	}
}

func TestPatternsBoundWhatVolumeCannot(t *testing.T) {
	raised := 0
	for seed := range uint64(300) {
		random, sizes := rand.New(rand.NewPCG(seed, 3)), make([]int64, 11)
		var starts, finishes []compulsoryPart
		for i := range sizes {
			sizes[i] = 15 + random.Int64N(50)
			starts, finishes = append(starts, compulsoryPart{sign: 1, amount: sizes[i]}), append(finishes, compulsoryPart{sign: -1, amount: sizes[i]})
		}
		// fewest holds, for each subset, its machines times 100 less the room in the last.
		fewest := slices.Repeat([]int64{1e9}, 1<<len(sizes))
		fewest[0] = 0
		for set, used := range fewest {
			for i, size := range sizes {
				if next := set | 1<<i; next != set && used%100+size <= 100 {
					fewest[next] = min(fewest[next], used+size)
				} else if next != set {
					fewest[next] = min(fewest[next], used-used%100+100+size)
				}
			}
		}
		loads := append(starts, finishes...)
		if got, want := patternBound(loads, 100, 1), int(fewest[len(fewest)-1]+99)/100; got != want {
			t.Errorf("%v: a bound of %d for %d machines", sizes, got, want)
		} else if got > packingBound(loads, 100) {
			raised++
		}
	}
	if raised == 0 {
		t.Error("the simpler bounds always did as well")
	}
}

func TestFewestBoundsPackingAndListsWhatIsTooLarge(t *testing.T) {
	p := bidStream(0, 0, 1, 0)
	for i, cpu := range []int64{22, 22, 65, 22, 22, 22} {
		p.Requests = append(p.Requests, workload.Request{ID: strconv.Itoa(i), Finish: 1, Size: cluster.Resources{cpu}})
	}
	fleet, err := Fewest(t.Context(), p, Options{})
	if err != nil || len(fleet.Hosts) != 3 || fleet.Bound != 3 || !slices.Equal(fleet.TooLarge, []int{2}) {
		t.Errorf("got %+v, %v", fleet, err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Fewest(cancelled, p, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: got %v", err)
	}
}

func TestFleetsKeepPromises(t *testing.T) {
	p := bidStream(1, 60, 3, 1.5)
	p.Requests[5].Promised, p.Requests[5].Host = true, p.Hosts[2].ID
	if fleet, err := Fewest(t.Context(), p, Options{Effort: 0.01}); err != nil || fleet.Slots[5].Host != 2 {
		t.Errorf("got %+v, %v", fleet, err)
	}
	sizes, err := Sizes(t.Context(), p, fcfs{}, 1, 12, Options{})
	if err != nil || len(sizes) != 12 || sizes[11].Accepted != 60 {
		t.Fatalf("got %+v, %v", sizes, err)
	}
	for i, s := range sizes {
		if s.Machines != i+1 || s.BreaksPromises != (i < 2) || s.Weight > s.Bound || i > 0 && s.Weight < sizes[i-1].Weight {
			t.Errorf("size %d is %+v", i+1, s)
		}
	}
	if _, err := Sizes(t.Context(), p, fcfs{}, 3, 2, Options{}); err == nil {
		t.Error("a falling range passed")
	}
}
