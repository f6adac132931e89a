package plan

import (
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

const (
	day  = 24 * time.Hour
	week = 7
	// TrendHistory is the least that shows growth: each weekday must be seen twice.
	TrendHistory = 2 * week * day
)

// Trend is how the fleet's need for one resource grows.
type Trend struct {
	// Cause is Allocated or InUse, and What names the resource.
	Cause cluster.Cause
	What  string
	// Full is the highest need of the last week, and Daily its growth. Both are shares of what the
	// hosts have without the spare ones.
	Full, Daily float64
}

// DaysLeft returns when the hosts are full, or +Inf.
func (t Trend) DaysLeft() float64 {
	if t.Full < 1 && t.Daily <= 0 {
		return math.Inf(1)
	}
	return max(1-t.Full, 0) / max(t.Daily, math.SmallestNonzeroFloat64)
}

// Trends returns those of CPU and memory, or none if the history is shorter than [TrendHistory].
// A VM counts from its first sample on, and one with no sample counts throughout.
func Trends(s *cluster.Snapshot) (trends []Trend) {
	samples, empty := 0, *s
	empty.VMs, empty.Moving = slices.Clone(s.VMs), nil
	for i := range empty.VMs {
		vm := &empty.VMs[i]
		samples = max(samples, len(vm.History.CPU), len(vm.History.Memory))
		vm.Host, vm.GPUs, vm.History = cluster.NoHost, 0, cluster.History{CPU: []float32{1}, Memory: []float32{1}}
	}
	if time.Duration(samples)*s.Step < TrendHistory || s.Step > day {
		return nil
	}
	for _, sum := range cluster.NewLedger(&empty).Sums() {
		has := withoutSpares(s, sum)
		unlimited := sum.What == cluster.CPU.String() && s.Overcommit.CPU == cluster.Unlimited() || sum.What == cluster.Memory.String() && s.Overcommit.Memory == cluster.Unlimited()
		if has <= 0 || sum.Cause == cluster.Allocated && unlimited {
			continue
		}
		// Both are newest first.
		total, peaks := totalOverTime(s, sum, samples), make([]float64, time.Duration(samples)*s.Step/day)
		for age, need := range total {
			if d := int(time.Duration(age) * s.Step / day); d < len(peaks) {
				peaks[d] = max(peaks[d], need/has)
			}
		}
		if full := slices.Max(peaks[:week]); full > 0 {
			trends = append(trends, Trend{sum.Cause, sum.What, full, dailyGrowth(peaks)})
		}
	}
	return trends
}

// withoutSpares returns what empty hosts have together, after the worst failure that must be survived.
func withoutSpares(s *cluster.Snapshot, sum cluster.Sum) float64 {
	least := math.Inf(1)
	for _, spare := range append(s.HardSpares(), cluster.Spare{}) {
		var sizes []float64
		group := map[string]int{}
		for host := range s.Hosts {
			h := &s.Hosts[host]
			key := "host " + h.ID
			if value := h.Labels[spare.Across]; value != "" {
				key = "label " + value
			}
			if _, seen := group[key]; !seen {
				group[key], sizes = len(sizes), append(sizes, 0)
			}
			sizes[group[key]] += float64(sum.Free(host))
		}
		slices.Sort(sizes)
		left := 0.0
		for _, size := range sizes[:max(len(sizes)-spare.Count, 0)] {
			left += size
		}
		least = min(least, left)
	}
	return least
}

// totalOverTime returns the fleet's need at each sample, newest first. A gap repeats the sample before it.
func totalOverTime(s *cluster.Snapshot, sum cluster.Sum, samples int) []float64 {
	total := make([]float64, samples)
	for vm := range s.VMs {
		history, size := s.VMs[vm].History, float64(sum.Need(vm))
		series := history.CPU
		if sum.What == cluster.Memory.String() && (sum.Cause == cluster.InUse || len(series) == 0) || sum.Cause == cluster.Allocated && len(series) == 0 {
			series = history.Memory
		}
		share := 0.0
		if sum.Cause == cluster.Allocated && !slices.ContainsFunc(series, func(x float32) bool { return !math.IsNaN(float64(x)) }) {
			share = 1
		}
		for age := samples - 1; age >= 0; age-- {
			if i := len(series) - 1 - age; i >= 0 && !math.IsNaN(float64(series[i])) {
				if share = 1; sum.Cause == cluster.InUse {
					share = float64(series[i])
				}
			}
			total[age] += share * size
		}
	}
	return total
}

// dailyGrowth is the seasonal Theil-Sen slope: the median among pairs of the same weekday, so
// that neither weekends nor one busy day look like growth.
func dailyGrowth(newestFirst []float64) float64 {
	var slopes []float64
	for late := range newestFirst {
		for early := late + week; early < len(newestFirst); early += week {
			slopes = append(slopes, (newestFirst[late]-newestFirst[early])/float64(early-late))
		}
	}
	slices.Sort(slopes)
	return (slopes[len(slopes)/2] + slopes[(len(slopes)-1)/2]) / 2
}
