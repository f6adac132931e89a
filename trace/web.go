package trace

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/workload"
)

const (
	// The limits are those of generated load: 100 years, and 1.6 GB of samples.
	webMaxVMs     = 1_000_000
	webMaxDays    = 36_500
	webMaxSamples = 200_000_000
)

var webColumns = []table.Column{
	{Name: "time", Aliases: []string{"period", "timestamp", "date", "datetime"}, Required: true, Instant: true},
	{Name: "requests", Aliases: []string{"count"}, Required: true},
}

// Web says how one site's request counts become the demand of many VMs.
type Web struct {
	VMs int
	// Day is the first day to use, and Days how many. Day 0 is that of the first
	// row, and days start at midnight UTC.
	Day, Days int
	// Peak is the most that a VM uses, as a share of its CPU. Each VM's own peak
	// is drawn from half of that to all of it.
	Peak float64
	// Shift is the most by which a VM is early or late. What it pushes past one
	// end comes back at the other, so no other day is ever read.
	Shift time.Duration
}

// Read makes each VM a scaled, time-shifted copy of some days in a table of time
// and requests, whose times must rise. A count holds until the next row.
func (w Web) Read(path string, seed uint64) (usage Dated[workload.Series], warnings []string, err error) {
	if err := w.validate(); err != nil {
		return usage, nil, err
	}
	r, err := table.Open(path, webColumns...)
	if err != nil {
		return usage, nil, err
	}
	log, err := readRequests(r)
	if err != nil {
		return usage, nil, err
	}
	counts, missing, err := log.days(r.Name(), w)
	if err != nil {
		return usage, nil, err
	}
	if warnings = r.Ignored(); missing > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: %d periods of %v have no row, so the count before them holds", r.Name(), missing, log.step))
	}
	if usage.Items = w.spread(counts, log.step, seed); r.Dated(0) || log.midnight >= earliestTimestamp {
		usage.Origin = dateOf(log.midnight).AddDate(0, 0, w.Day)
	}
	return usage, warnings, nil
}

func (w Web) validate() error {
	switch {
	case w.VMs < 1 || w.VMs > webMaxVMs:
		return fault.Inputf("requests: vms must be from 1 to %d", webMaxVMs)
	case w.Day < 0 || w.Day > webMaxDays || w.Days < 1 || w.Days > webMaxDays:
		return fault.Inputf("requests: day must be from 0, and days from 1, to %d", webMaxDays)
	case !(w.Peak > 0 && w.Peak <= 1):
		return fault.Inputf("requests: peak must be above 0 and at most 100%%")
	case w.Shift < 0 || w.Shift > oneDay:
		return fault.Inputf("requests: shift must be from 0 to 24h")
	}
	return nil
}

// requestLog holds a site's counts. Its times count from midnight before the first.
type requestLog struct {
	midnight time.Duration
	times    []time.Duration
	counts   []float64
	step     time.Duration // the least between two rows
}

func readRequests(r *table.Reader) (log requestLog, err error) {
	log.step = oneDay
	for r.Next() {
		at, count := readSampleTime(r), r.Number(1)
		if count < 0 {
			r.Fail(1, "a count cannot be negative")
		}
		if n := len(log.times); n == 0 {
			log.midnight = at.Truncate(oneDay)
		} else if log.step = min(log.step, at-log.midnight-log.times[n-1]); log.step <= 0 {
			r.Fail(0, "it is not after the row before: sort the rows, and give each time once")
		}
		log.times, log.counts = append(log.times, at-log.midnight), append(log.counts, count)
	}
	if r.Err() == nil && len(log.times) < 2 {
		return log, fault.Inputf("%s needs at least two rows of requests", r.Name())
	}
	return log, r.Err()
}

// days returns a count for each step of the chosen days, and how many had no row.
func (log requestLog) days(path string, w Web) (counts []float64, missing int, err error) {
	from, span := time.Duration(w.Day)*oneDay, time.Duration(w.Days)*oneDay
	first, end := (log.times[0]+oneDay-log.step)/oneDay, (log.times[len(log.times)-1]+log.step)/oneDay
	if first >= end {
		return nil, 0, fault.Inputf("%s covers no whole day, from midnight to midnight", path)
	}
	if w.Day < int(first) || w.Day+w.Days > int(end) {
		return nil, 0, fault.Inputf("%s covers days %d to %d in full, not %d to %d", path, first, end-1, w.Day, w.Day+w.Days-1)
	}
	if span/log.step > webMaxSamples/time.Duration(w.VMs) {
		return nil, 0, fault.Inputf("%s would give more than %d samples, which is the limit: use fewer VMs or days", path, webMaxSamples)
	}
	for at := from; at < from+span; at += log.step {
		next, _ := slices.BinarySearch(log.times, at+log.step)
		if counts = append(counts, log.counts[next-1]); log.times[next-1] < at {
			missing++
		}
	}
	return counts, missing, nil
}

func (w Web) spread(counts []float64, step time.Duration, seed uint64) []workload.Series {
	times, busiest := make([]time.Duration, len(counts)), slices.Max(counts)
	for i := range times {
		times[i] = time.Duration(i) * step
	}
	random := rand.New(rand.NewPCG(seed, 0))
	series, digits := make([]workload.Series, w.VMs), len(fmt.Sprint(w.VMs-1))
	for vm := range series {
		peak := w.Peak * (1 + random.Float64()) / 2
		shift := len(counts) + int((2*random.Float64()-1)*float64(w.Shift/step))
		values := make([]float64, len(counts))
		for i := 0; i < len(values) && busiest > 0; i++ {
			values[i] = counts[(i+shift)%len(counts)] / busiest * peak
		}
		series[vm] = workload.Series{
			Name: fmt.Sprintf("web-%0*d", digits, vm), Times: times, End: time.Duration(w.Days) * oneDay,
			CPU: workload.Samples{Values: values},
		}
	}
	return series
}
