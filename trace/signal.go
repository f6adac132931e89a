package trace

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/workload"
)

var timeColumn = table.Column{Name: "time", Aliases: []string{"timestamp", "date", "datetime"}, Required: true, Instant: true}

// Signal reads a table with the columns time and value, in any order of rows, and
// returns it with warnings. Dates and Unix timestamps count from start or, if that
// is zero, from the earliest.
func Signal(path string, start time.Time) (workload.Signal, []string, error) {
	const at, value = 0, 1
	r, err := table.Open(path, timeColumn,
		table.Column{Name: "value", Aliases: []string{"price", "carbon", "carbon_intensity", "pue"}, Required: true})
	if err != nil {
		return workload.Signal{}, nil, err
	}
	var times []time.Duration
	values := map[time.Duration]float64{}
	span := newExtent()
	for r.Next() {
		t, x := readTime(r, at), r.Number(value)
		span.add(t, r.Text(at))
		switch earlier, repeated := values[t]; {
		case math.Abs(x) >= 1e15:
			r.Fail(value, "%.60q is beyond the limit of 1e15", r.Text(value))
		case repeated && earlier != x:
			r.Fail(at, "%.60q has another value further up: keep one of the rows, or give the times a zone", r.Text(at))
		case !repeated:
			times, values[t] = append(times, t), x
		}
	}
	if r.Err() != nil {
		return workload.Signal{}, nil, r.Err()
	}
	if len(times) == 0 {
		return workload.Signal{}, nil, fault.Inputf("%s has a header but no values", r.Name())
	}
	if err := span.check(); err != nil {
		return workload.Signal{}, nil, fault.Inputf("%s: %w", r.Name(), err)
	}
	slices.Sort(times)
	zero, warnings := time.Duration(0), r.Ignored()
	switch dated := r.Dated(at) || times[0] >= earliestTimestamp; {
	case dated && start.IsZero():
		zero = times[0]
		warnings = append(warnings, fmt.Sprintf("%s: times count from the earliest, %s", r.Name(), Clock{Zone: time.UTC}.Format(zero)))
	case dated:
		if zero = time.Duration(start.UnixNano()); zero < times[0] || zero > times[len(times)-1] {
			return workload.Signal{}, nil, fault.Inputf("%s runs from %s to %s, and the start is outside that",
				r.Name(), Clock{Zone: time.UTC}.Format(times[0]), Clock{Zone: time.UTC}.Format(times[len(times)-1]))
		}
	}
	var s workload.Signal
	for i, t := range times {
		if i+1 == len(times) || times[i+1] > zero {
			s.Times, s.Values = append(s.Times, max(t-zero, 0)), append(s.Values, values[t])
		}
	}
	return s, warnings, nil
}
