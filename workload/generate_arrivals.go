package workload

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
)

// maxLengths cuts off the exponential's tail, in means.
const maxLengths = 10

// Arrivals describes reservations or jobs that come at random, more of them by day
// than by night. Time starts at midnight.
type Arrivals struct {
	// Count of them arrive within Duration.
	Count    int
	Duration time.Duration
	// Swing is how far the rate rises by day and falls by night, as a part of its mean.
	Swing float64
	// Length is the mean of the exponential time that one lasts, cut off at ten means.
	Length time.Duration
	// Cores lists the sizes to draw from; empty means one core.
	Cores []int
	// Memory is the bytes for each core.
	Memory int64
}

// Requests returns reservations in order of start. Each earns its core-hours times
// a price, which is drawn evenly from half to one and a half times the mean given.
func (a Arrivals) Requests(seed uint64, price float64) ([]Request, error) {
	if !(price > 0 && price <= 1e6) {
		return nil, fault.Inputf("the price must be above 0 and at most a million, not %g", price)
	}
	jobs, err := a.draw(stream(seed, "requests", 0))
	random, requests := stream(seed, "prices", 0), make([]Request, len(jobs))
	for i, j := range jobs {
		coreHours := j.Runtime.Hours() * float64(j.Size[cluster.CPU]/cluster.Core)
		requests[i] = Request{ID: j.ID, Start: j.Submit, Finish: j.Submit + j.Runtime, Size: j.Size, Weight: coreHours * price * (0.5 + random.Float64())}
	}
	return requests, err
}

// Jobs returns jobs in order of submission. Each is due slack times its run time
// after that, or never if slack is 0.
func (a Arrivals) Jobs(seed uint64, slack float64) ([]Job, error) {
	if slack != 0 && !(slack >= 1 && slack*maxLengths*float64(a.Length) <= float64(maxSpan)) {
		return nil, fault.Inputf("the slack must be at least 1, and keep deadlines within %d years", maxYears)
	}
	jobs, err := a.draw(stream(seed, "jobs", 0))
	for i := 0; i < len(jobs) && slack > 0; i++ {
		jobs[i].Deadline = jobs[i].Submit + time.Duration(math.Ceil(slack*jobs[i].Runtime.Seconds()))*time.Second
	}
	return jobs, err
}

func (a Arrivals) validate() error {
	switch {
	case a.Count < 1 || a.Count > maxArrivals:
		return fault.Inputf("the count must be from 1 to %d, not %d", maxArrivals, a.Count)
	case a.Duration <= 0 || a.Duration > maxSpan/2:
		return fault.Inputf("the duration must be above 0 and at most %d years", maxYears/2)
	case a.Length < time.Second || a.Length > 365*day:
		return fault.Inputf("the mean length must be from a second to a year")
	case !(a.Swing >= 0 && a.Swing <= 1):
		return fault.Inputf("swing must be from 0 to 100%%, not %g%%", 100*a.Swing)
	case slices.ContainsFunc(a.Cores, func(n int) bool { return n < 1 || n > 4096 }):
		return fault.Inputf("each count of cores must be from 1 to 4096")
	case a.Memory < 0 || a.Memory > 1024*cluster.GiB:
		return fault.Inputf("the memory for each core must be from 0 to 1 TiB")
	}
	return nil
}

func (a Arrivals) draw(random *rand.Rand) ([]Job, error) {
	if err := a.validate(); err != nil {
		return nil, err
	}
	// The rate is thinned from its peak, which a short duration ends before.
	rate := func(hour float64) float64 { return 1 + a.Swing*math.Cos(2*math.Pi*(hour-busiestHour)/24) }
	peak := max(rate(0), rate(min(a.Duration.Hours(), busiestHour)))
	times := make([]time.Duration, 0, a.Count)
	for len(times) < a.Count {
		if at := time.Duration(random.Int64N(int64(a.Duration))); random.Float64()*peak <= rate(at.Hours()) {
			times = append(times, at.Truncate(time.Second))
		}
	}
	slices.Sort(times)
	jobs := make([]Job, a.Count)
	for i, at := range times {
		cores := int64(1)
		if len(a.Cores) > 0 {
			cores = int64(a.Cores[random.IntN(len(a.Cores))])
		}
		seconds := max(math.Round(min(random.ExpFloat64(), maxLengths)*a.Length.Seconds()), 1)
		jobs[i] = Job{
			ID: strconv.Itoa(i), Submit: at, Runtime: time.Duration(seconds) * time.Second,
			Size: cluster.Resources{cluster.CPU: cores * cluster.Core, cluster.Memory: cores * a.Memory},
		}
	}
	return jobs, nil
}

// Between returns the CPU of VM number vm from one time until a later one, in place
// of the VMs and Duration of d. Samples after the first start at multiples of Step.
func (d DayNight) Between(seed uint64, vm int, from, until time.Duration) (Series, error) {
	d.VMs, d.Duration = 1, until-from
	if err := d.validate(maxSamples); err != nil {
		return Series{}, err
	}
	s := Series{Times: []time.Duration{from}, End: until}
	for at := from - from%d.Step; until-at > d.Step; at += d.Step {
		s.Times = append(s.Times, at+d.Step)
	}
	s.CPU.Values = make([]float64, len(s.Times))
	d.cpu(dials(s.Times), stream(seed, "between", vm)).fill(s.CPU.Values)
	return s, nil
}
