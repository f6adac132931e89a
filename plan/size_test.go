package plan_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/testkit/oracle"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/plan"
)

// packs reports whether any placement puts some sizes into some room.
func packs(sizes, room []int64) bool {
	if len(sizes) == 0 {
		return true
	}
	for i := range room {
		if room[i] >= sizes[0] && !slices.Contains(room[:i], room[i]) {
			room[i] -= sizes[0]
			done := packs(sizes[1:], room)
			if room[i] += sizes[0]; done {
				return true
			}
		}
	}
	return false
}

func smallFleet(random *rand.Rand) (*cluster.Snapshot, []int64) {
	sizes := make([]int64, 3+random.IntN(7))
	for i := range sizes {
		sizes[i] = 2 + random.Int64N(13)
	}
	return layout(append([]int64{1000}, sizes...)), sizes
}

func model(id string, gib int64) cluster.Host {
	return cluster.Host{ID: id, Size: cluster.Resources{64 * cluster.Core, gib * cluster.GiB}}
}

func mustHold(t *testing.T, fleet *cluster.Snapshot) {
	t.Helper()
	for vm := range fleet.VMs {
		if fleet.VMs[vm].Host == cluster.NoHost || !oracle.Of(fleet).Holds(vm) {
			t.Fatalf("%s has no room", fleet.VMs[vm].ID)
		}
	}
}

func TestSizeAgreesWithBruteForce(t *testing.T) {
	for seed := range testenv.Scaled[uint64](60) {
		s, sizes := smallFleet(rand.New(rand.NewPCG(seed, 17)))
		fewest := 1
		for !packs(sizes, slices.Repeat([]int64{20}, fewest)) {
			fewest++
		}
		got, err := plan.Size(t.Context(), s, model("m", 20), options(plan.Repair))
		if err != nil {
			t.Fatal(err)
		}
		if mustHold(t, got.Fleet); len(got.Fleet.Hosts) != fewest || got.Bound > fewest {
			t.Errorf("seed %d: %d hosts with a bound of %d for %v, and %d will do", seed, len(got.Fleet.Hosts), got.Bound, sizes, fewest)
		}
	}
}

func TestMixAgreesWithBruteForce(t *testing.T) {
	offers := []plan.Offer{{model("small", 10), 9}, {model("middle", 18), 15}, {model("large", 32), 31}}
	var paid, least float64
	for seed := range testenv.Scaled[uint64](60) {
		s, sizes := smallFleet(rand.New(rand.NewPCG(seed, 18)))
		cheapest := math.Inf(1)
		for n := range 10 * 10 * 5 {
			a, b, c := n%10, n/10%10, n/100
			if price := float64(9*a + 15*b + 31*c); price < cheapest && packs(sizes, slices.Concat(slices.Repeat([]int64{10}, a), slices.Repeat([]int64{18}, b), slices.Repeat([]int64{32}, c))) {
				cheapest = price
			}
		}
		got, err := plan.Mix(t.Context(), s, offers, math.Inf(1), options(plan.Repair))
		if err != nil || got.Fleet == nil {
			t.Fatalf("seed %d: no mix: %v", seed, err)
		}
		mustHold(t, got.Fleet)
		price := float64(9*got.Counts[0] + 15*got.Counts[1] + 31*got.Counts[2])
		if paid, least = paid+price, least+cheapest; got.LeastPrice > cheapest || price < cheapest {
			t.Errorf("seed %d: %v costs %v with a bound of %v, and the least is %v", seed, got.Counts, price, got.LeastPrice, cheapest)
		}
	}
	if paid > 1.01*least {
		t.Errorf("the mixes cost %v, and the least is %v", paid, least)
	}
}

func TestSizeKeepsSpareHostsAndRacks(t *testing.T) {
	s := layout([]int64{100, 8, 8, 8, 8}, []int64{100, 8, 8, 8, 8}, []int64{100, 8, 8, 8, 8})
	for host := range s.Hosts {
		s.Hosts[host].Labels = cluster.Labels{"rack": fmt.Sprint("r", host)}
	}
	// 96 GiB fill six hosts of 16.
	for want, spare := range map[int]cluster.Spare{8: {Count: 2}, 9: {Count: 1, Across: "rack"}} {
		s.Spares = []cluster.Spare{spare}
		if got, err := plan.Size(t.Context(), s, model("m", 16), options(plan.Repair)); err != nil || len(got.Fleet.Hosts) != want {
			t.Errorf("%v: %+v, %v; want %d hosts", spare, got, err, want)
		}
	}
}

func TestTrendsSeeGrowthAndNotWeekends(t *testing.T) {
	s := layout([]int64{100, 50}, []int64{100, 10}, []int64{200})
	s.Step, s.Spares = time.Hour, cluster.SpareHosts(1)
	for hour := range 21 * 24 {
		day := hour / 24
		s.VMs[0].History.Memory = append(s.VMs[0].History.Memory, 0.4+0.02*float32(day))
		s.VMs[0].History.CPU = append(s.VMs[0].History.CPU, map[bool]float32{true: 0.9, false: 0.1}[day%7 >= 5])
	}
	// Use ends at 40 GiB and gains 1 a day. Without the largest host there are 200, less 4 that hosts keep.
	for _, trend := range plan.Trends(s) {
		want := math.Inf(1)
		if trend.Cause == cluster.InUse && trend.What == "memory" {
			want = 156
		}
		if got := trend.DaysLeft(); got != want && !(math.Abs(got-want) < 0.01) {
			t.Errorf("%+v leaves %v days, want %v", trend, got, want)
		}
	}
	if got := len(plan.Trends(s)); got != 4 {
		t.Errorf("%d trends, want those of CPU and memory, allocated and used", got)
	}
	if s.Step = 30 * time.Minute; plan.Trends(s) != nil {
		t.Error("ten days show a trend")
	}
}
