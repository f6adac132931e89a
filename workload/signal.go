package workload

import (
	"errors"
	"math"
	"slices"
	"sort"
	"time"
)

// Signal is a figure that changes in steps over time, such as a price. The first
// value also holds before its time, and the last one after.
type Signal struct {
	// Times rise strictly, and Values has an entry for each.
	Times  []time.Duration
	Values []float64
	// Period, if set, repeats the steps. It is longer than the last time.
	Period time.Duration
	// End, if set, is when the samples run out. A simulation that goes past it fails, and names the Source.
	End    time.Duration
	Source string
	// Policies are shown a forecast from the past, which begins with Earlier, whose times are before 0. If
	// Foreseen, they are shown the future itself, with normal noise of the share Noise of the mean on each step.
	Earlier  *Signal
	Foreseen bool
	Noise    float64
}

// Steady returns a signal that never changes.
func Steady(value float64) Signal { return Signal{Times: []time.Duration{0}, Values: []float64{value}} }

// At returns the value at a time from 0 on, and when it next changes. An empty signal is 0.
func (s *Signal) At(at time.Duration) (value float64, until time.Duration) {
	if len(s.Times) == 0 {
		return 0, Forever
	}
	var base time.Duration
	if s.Period > 0 {
		base = at - at%s.Period
	}
	next := sort.Search(len(s.Times), func(i int) bool { return base+s.Times[i] > at })
	switch value = s.Values[max(next-1, 0)]; {
	case next < len(s.Times):
		return value, base + s.Times[next]
	case s.Period > 0:
		return value, base + s.Period
	}
	return value, Forever
}

// Validate reports steps that [Signal.At] cannot work with.
func (s *Signal) Validate() error {
	if len(s.Times) != len(s.Values) || slices.ContainsFunc(s.Values, func(x float64) bool { return !(math.Abs(x) < 1e15) }) {
		return errors.New("it needs one finite value for each time")
	}
	for i, at := range s.Times {
		if at < 0 || i > 0 && at <= s.Times[i-1] || s.Period != 0 && (at >= s.Period || s.Period < time.Second || s.Period > Forever/2) {
			return errors.New("its times must rise from 0 on, and lie within its period of at least a second")
		}
	}
	return nil
}
