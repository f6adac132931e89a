package proxmox

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/driver"
)

const day = 24 * time.Hour

// sample is a row of rrddata: the mean over a span that ends at Time. A gap is a missing key.
type sample struct {
	Time, MaxCPU, MemHost number
	CPU, Mem              *number
}

func timeframe(history time.Duration) string {
	switch {
	case history <= time.Hour:
		return "hour"
	case history <= day:
		return "day"
	case history <= 7*day:
		return "week"
	case history <= 31*day:
		return "month"
	}
	return "year"
}

func (c *Cluster) readHistory(ctx context.Context, s *survey, history time.Duration) {
	if history > 366*day {
		history = 366 * day
		s.warn("Proxmox keeps a year of history, so no more was read")
	}
	series := make([][]sample, len(s.VMs))
	s.warnOf(s.eachGuest(func(vm int) error {
		if s.VMs[vm].Stopped {
			return nil
		}
		var rows []sample
		if err := c.get(ctx, s.guests[vm].path("rrddata")+"?cf=AVERAGE&timeframe="+timeframe(history), &rows); err != nil {
			return err
		}
		slices.SortFunc(rows, func(a, b sample) int { return cmp.Compare(a.Time, b.Time) })
		series[vm] = slices.CompactFunc(rows, func(a, b sample) bool { return a.Time == b.Time })
		return nil
	}), "there is no history")
	const mostSamples = 10_000 // for each guest, which bounds a snapshot's size
	s.Step = max(usualStep(series), (history / mostSamples).Truncate(time.Minute))
	g := grid{end: s.Time.Seconds(), step: s.Step.Seconds(), length: int((history + s.Step - 1) / s.Step)}
	for vm, rows := range series {
		guest, past := s.guests[vm], &s.VMs[vm].History
		if _, known := sizeOf(guest); !known || len(rows) == 0 {
			continue
		}
		// A guest may have been resized, and shares are of its size now.
		past.CPU = g.resample(rows, past.CPU, func(r sample) (number, bool) {
			return *cmp.Or(r.CPU, new(number)) * cmp.Or(r.MaxCPU, guest.MaxCPU) / guest.MaxCPU, r.CPU != nil
		})
		past.Memory = g.resample(rows, past.Memory, func(r sample) (number, bool) {
			return cmp.Or(r.MemHost, *cmp.Or(r.Mem, new(number))) / guest.MaxMem, r.Mem != nil
		})
	}
	driver.TrimHistory(s.Snapshot)
}

// usualStep is the median time between rows. It differs by version, and within
// one answer after an upgrade.
func usualStep(series [][]sample) time.Duration {
	var steps []number
	for _, rows := range series {
		for i := 1; i < len(rows); i++ {
			steps = append(steps, rows[i].Time-rows[i-1].Time)
		}
	}
	if len(steps) == 0 {
		return time.Minute
	}
	slices.Sort(steps)
	return time.Duration(min(max(float64(steps[len(steps)/2]), 60), (7*day).Seconds())) * time.Second
}

// grid is a row of even slots, in seconds.
type grid struct {
	end, step float64
	length    int
}

// resample returns each slot's mean, by the time that the rows cover of it. The
// use now takes the last slot, which the server has not yet closed.
func (g grid) resample(rows []sample, now []float32, value func(sample) (number, bool)) []float32 {
	sums, covered := make([]float64, g.length), make([]float64, g.length)
	start := g.end - g.step*float64(g.length)
	for i, row := range rows {
		v, measured := value(row)
		from, to := max(float64(row.Time)-g.span(rows, i), start)-start, min(float64(row.Time), g.end)-start
		if !measured || from >= to {
			continue
		}
		for slot := int(from / g.step); slot < g.length && float64(slot)*g.step < to; slot++ {
			overlap := min(to, float64(slot+1)*g.step) - max(from, float64(slot)*g.step)
			sums[slot] += overlap * float64(v)
			covered[slot] += overlap
		}
	}
	shares := make([]float32, g.length)
	for slot := range shares {
		shares[slot] = float32(math.NaN())
		if covered[slot] > 0 {
			shares[slot] = share(sums[slot] / covered[slot])
		}
	}
	copy(shares[g.length-1:], now)
	return shares
}

// span is the time that a row covers: since the row before it, unless its
// neighbours show that rows are missing there.
func (g grid) span(rows []sample, i int) float64 {
	before := func(i int) float64 {
		if i < 1 || i >= len(rows) {
			return 0
		}
		return float64(rows[i].Time - rows[i-1].Time)
	}
	around := cmp.Or(max(before(i-1), before(i+1)), g.step)
	return min(cmp.Or(before(i), around), around)
}
