package trace

import (
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/workload"
)

var (
	timeColumn  = table.Column{Name: "time", Aliases: []string{"timestamp", "date", "datetime"}, Required: true, Instant: true}
	valueColumn = table.Column{
		Name: "value", Aliases: []string{"price", "carbon", "carbon_intensity", "pue", "solar", "watts"}, Required: true,
		Units: []string{"g/kWh", "gCO2/kWh", "gCO2e/kWh", "gCO2eq/kWh", "gCO₂eq/kWh", "W"},
	}
)

// SignalFile is a figure over time, such as a price, before it is set on a run's clock.
type SignalFile struct {
	// Origin is the date of its first value, or zero if it has no dates.
	Origin time.Time

	name string
	// times rise, and count from Origin if there is one.
	times  []time.Duration
	values []float64
}

// mapsColumn is a column of intensities as Electricity Maps has spelt it.
func mapsColumn(kinds ...string) (names []string) {
	for _, kind := range kinds {
		names = append(names, "Carbon Intensity gCO₂eq/kWh "+kind, "Carbon Intensity gCO2eq/kWh "+kind)
	}
	return names
}

// mapsOthers are the columns of Electricity Maps that say nothing of the intensity.
var mapsOthers = []string{
	"Country", "Zone Name", "Zone Id", "Low Carbon Percentage", "Renewable Percentage", "Carbon-free energy percentage (CFE%)",
	"Renewable energy percentage (RE%)", "Data Source", "Data Estimated", "Data Estimation Method",
}

// Signal reads a table with the columns time and value, in any order of rows, the life-cycle intensities
// of Electricity Maps, or OpenDC's carbon intensities from a .parquet, and returns it with warnings.
func Signal(path string) (SignalFile, []string, error) {
	if strings.EqualFold(filepath.Ext(path), ".parquet") {
		return openDCCarbon(path)
	}
	column := valueColumn
	column.Aliases = slices.Concat(column.Aliases, mapsColumn("LCA", "Life cycle"))
	return readSignal(path, column, mapsColumn("direct"))
}

// DirectCarbon reads the direct intensities of Electricity Maps.
func DirectCarbon(path string) (SignalFile, []string, error) {
	names := mapsColumn("direct")
	return readSignal(path, table.Column{Name: names[0], Aliases: names, Required: true}, mapsColumn("LCA", "Life cycle"))
}

func readSignal(path string, column table.Column, unwanted []string) (SignalFile, []string, error) {
	const at, value = 0, 1
	columns := []table.Column{timeColumn, column, {Name: unwanted[0], Aliases: unwanted, Everyday: true}}
	for _, name := range mapsOthers {
		columns = append(columns, table.Column{Name: name, Everyday: true})
	}
	r, err := table.Open(path, columns...)
	if err != nil {
		return SignalFile{}, nil, err
	}
	values, span := map[time.Duration]float64{}, newExtent()
	for r.Next() {
		t, x := readSampleTime(r), r.Number(value)
		span.add(t, r.Text(at))
		switch earlier, repeated := values[t]; {
		case math.Abs(x) >= 1e15:
			r.Fail(value, "%.60q is beyond the limit of 1e15", r.Text(value))
		case repeated && earlier != x:
			r.Fail(at, "%.60q has another value further up: keep one of the rows, or give the times a zone", r.Text(at))
		}
		values[t] = x
	}
	if r.Err() != nil {
		return SignalFile{}, nil, r.Err()
	}
	if len(values) == 0 {
		return SignalFile{}, nil, fault.Inputf("%s has a header but no values", r.Name())
	}
	_, date, err := span.origin(r.Dated(at))
	if err != nil {
		return SignalFile{}, nil, fault.Inputf("%s: %w", r.Name(), err)
	}
	return newSignalFile(r.Name(), values, !date.IsZero()), r.Ignored(), nil
}

func newSignalFile(name string, values map[time.Duration]float64, dated bool) SignalFile {
	f := SignalFile{name: name, times: slices.Sorted(maps.Keys(values))}
	var zero time.Duration
	if dated {
		zero, f.Origin = f.times[0], dateOf(f.times[0])
	}
	for i, at := range f.times {
		f.times[i], f.values = at-zero, append(f.values, values[at])
	}
	return f
}

// Afterwards says what follows a signal's last row. By default, even samples run out one
// step later, and any other last value holds.
type Afterwards struct {
	// Period repeats the signal this often, counting from its first date, or with no dates as a [Cycle] does.
	Period time.Duration
	// Hold keeps the last value for ever.
	Hold bool
	// Tariff lets a run start after the last row, unless the rows are even samples.
	Tariff bool
}

// From returns the signal of a run that starts at a date. If that or the file's
// Origin is zero, the run starts with the file.
func (f SignalFile) From(start time.Time, then Afterwards) (workload.Signal, error) {
	var zero time.Duration
	if !start.IsZero() && !f.Origin.IsZero() {
		zero = start.Sub(f.Origin)
	}
	last := f.times[len(f.times)-1]
	if then.Period > 0 {
		if last >= then.Period {
			return workload.Signal{}, fault.Inputf("%s has a row at %s, so it cannot repeat every %s: give a longer period", f.name, last, then.Period)
		}
		if f.Origin.IsZero() {
			zero = sinceMidnight(start, then.Period)
		}
		return f.repeated((zero%then.Period+then.Period)%then.Period, then.Period), nil
	}
	end := f.end(zero)
	if then.Hold {
		end = 0
	}
	if zero < 0 || end > 0 && zero >= end || end == 0 && zero > last && !then.Hold && !then.Tariff {
		fix := "give it a start of its own, or a period to repeat it"
		if zero > 0 {
			fix += ", or hold: true to keep its last value"
		}
		return workload.Signal{}, fault.Inputf("%s runs from %s to %s, and the start is outside its samples, at %s: %s",
			f.name, f.Origin.Format(time.RFC3339), f.Origin.Add(last).Format(time.RFC3339), start.UTC().Format(time.RFC3339), fix)
	}
	s := f.after(zero)
	s.End = max(end-zero, 0)
	return s, nil
}

// Before returns the last weeks of steps before a date, or nil if there are none.
func (f SignalFile) Before(start time.Time) *workload.Signal {
	const remembered = 8 * 7 * oneDay
	if f.Origin.IsZero() || !start.After(f.Origin) {
		return nil
	}
	zero := start.Sub(f.Origin)
	to, _ := slices.BinarySearch(f.times, zero)
	from, _ := slices.BinarySearch(f.times[:to-1], zero-remembered)
	s := &workload.Signal{Values: f.values[from:to]}
	for _, t := range f.times[from:to] {
		s.Times = append(s.Times, max(t-zero, -remembered))
	}
	return s
}

// after returns the steps from a time on, which becomes time 0.
func (f SignalFile) after(zero time.Duration) workload.Signal {
	s := workload.Signal{Source: f.name}
	for i, t := range f.times {
		if i+1 == len(f.times) || f.times[i+1] > zero {
			s.Times, s.Values = append(s.Times, max(t-zero, 0)), append(s.Values, f.values[i])
		}
	}
	return s
}

// repeated starts part of the way through the period, so the steps before that come last.
func (f SignalFile) repeated(phase, period time.Duration) workload.Signal {
	s := f.after(phase)
	for i := 0; i < len(f.times) && f.times[i] < phase; i++ {
		s.Times, s.Values = append(s.Times, f.times[i]+period-phase), append(s.Values, f.values[i])
	}
	s.Period = period
	return s
}

// Cycle returns values that take equal parts of a period, over and over, for a run that starts at a
// date. A period that is whole days, or divides one, begins at midnight in the date's zone. Any other
// begins with the run, as all do if start is zero.
func Cycle(values []float64, period time.Duration, start time.Time) workload.Signal {
	f := SignalFile{values: values}
	for i := range values {
		f.times = append(f.times, period/time.Duration(len(values))*time.Duration(i))
	}
	return f.repeated(sinceMidnight(start, period), period)
}

// sinceMidnight returns how far into its period a cycle is at a date.
func sinceMidnight(date time.Time, period time.Duration) time.Duration {
	if period%oneDay != 0 && oneDay%period != 0 {
		return 0
	}
	return date.Sub(time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, date.Location())) % period
}

// longGap is how many steps, and more than a day, must pass with no sample before a series counts as ended.
const longGap = 10

// end returns when even samples run out for a run that starts at zero, or 0 if the rows are
// not such samples. They are if three steps in four are like the one before or after, which
// allows for missing rows, a change of the clocks and a change of step.
func (f SignalFile) end(zero time.Duration) time.Duration {
	steps, even := len(f.times)-1, 0
	step := func(i int) time.Duration { return f.times[i+1] - f.times[i] }
	var usual, end time.Duration
	for i := range steps {
		switch {
		case i > 0 && alike(step(i), step(i-1)) || i+1 < steps && alike(step(i), step(i+1)):
			even, usual = even+1, step(i)
		case end == 0 && usual > 0 && f.times[i+1] > zero && step(i)/longGap > usual && step(i) > oneDay:
			end = f.times[i] + usual
		}
	}
	switch {
	case even == 0 || 4*even < 3*steps:
		return 0
	case end > 0:
		return end
	case isMonth(usual) && !f.Origin.IsZero():
		return f.Origin.Add(f.times[steps]).AddDate(0, 1, 0).Sub(f.Origin)
	}
	return f.times[steps] + usual
}

func alike(a, b time.Duration) bool { return (a-b).Abs() <= a/100 || isMonth(a) && isMonth(b) }

func isMonth(step time.Duration) bool { return step > 27*oneDay && step < 32*oneDay }
