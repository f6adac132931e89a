package workload_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/workload"
)

const day = 24 * time.Hour

func generate[T any](t *testing.T, g interface{ Generate(uint64) (T, error) }, seed uint64) T {
	t.Helper()
	made, err := g.Generate(seed)
	if err != nil {
		t.Fatal(err)
	}
	return made
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %g, want %g within %g", what, got, want, tolerance)
	}
}

func refused(t *testing.T, err error, cause string) {
	t.Helper()
	if !fault.IsInput(err) || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an input error about %q", err, cause)
	}
}

func TestTaskMixHasTheMomentsOfItsDistributions(t *testing.T) {
	for distribution, deviation := range map[workload.Distribution]float64{
		"": 1, workload.Exponential: 1, workload.Uniform: 1 / math.Sqrt(3), workload.Fixed: 0,
	} {
		mix := workload.TaskMix{Count: 50_000, Gap: time.Second, Length: 1000, Distribution: distribution, Cores: []int{1, 1, 4}}
		var gaps, lengths, cores []float64
		var last time.Duration
		for _, task := range generate(t, mix, 1) {
			gaps = append(gaps, (task.Submit - last).Seconds())
			lengths = append(lengths, task.Length/1000)
			cores = append(cores, float64(task.Cores))
			last = task.Submit
		}
		near(t, "mean gap", stat.Mean(gaps, nil), 1, 0.003)
		near(t, "deviation of gaps", stat.StdDev(gaps, nil), 1, 0.005)
		near(t, "mean length", stat.Mean(lengths, nil), 1, 0.001)
		near(t, "deviation of lengths", stat.StdDev(lengths, nil), deviation, 0.001)
		near(t, "covariance of gap and length", stat.Covariance(gaps, lengths, nil), 0, 0.005)
		near(t, "mean cores", stat.Mean(cores, nil), 2, 0.001)
	}
}

func TestTaskMixDependsOnlyOnItsSeed(t *testing.T) {
	mix := workload.TaskMix{Count: 20, Gap: time.Second, Length: 1000}
	few := generate(t, mix, 1)
	if slices.Equal(few, generate(t, mix, 2)) {
		t.Error("another seed gave the same tasks")
	}
	mix.Count = 40
	if !slices.Equal(few, generate(t, mix, 1)[:20]) {
		t.Error("a larger count changed the first tasks")
	}
}

func TestTaskMixRefusals(t *testing.T) {
	for cause, mix := range map[string]workload.TaskMix{
		"not 0":          {Length: 1},
		"not 1000000000": {Count: 1e9, Length: 1},
		"negative":       {Count: 1, Length: 1, Gap: -1},
		"NaN":            {Count: 1, Length: math.NaN()},
		`"normal"`:       {Count: 1, Length: 1, Distribution: "normal"},
		"1 core":         {Count: 1, Length: 1, Cores: []int{2, 0}},
		"100 years":      {Count: 100, Length: 1, Gap: workload.Forever},
	} {
		_, err := mix.Generate(1)
		refused(t, err, cause)
	}
}

// fleetMean returns the mean CPU share of all series from one time to another.
func fleetMean(series []workload.Series, from, to time.Duration) float64 {
	var values []float64
	for _, s := range series {
		first, _ := slices.BinarySearch(s.Times, from)
		last, _ := slices.BinarySearch(s.Times, to)
		values = append(values, s.CPU.Values[first:last]...)
	}
	return stat.Mean(values, nil)
}

func TestDayNightFollowsTheWeek(t *testing.T) {
	d := workload.DefaultDayNight()
	d.VMs, d.Duration, d.Step, d.Bursts = 1000, 7*day, time.Hour, 0
	series := generate(t, d, 1)
	weekdays := fleetMean(series, 0, 5*day)
	near(t, "weekday mean", weekdays, d.Mean, 0.003)
	near(t, "Sunday against weekdays", fleetMean(series, 6*day, 7*day)/weekdays, 0.7, 0.004)
	// Phases that are normal with a deviation of s radians damp the swing by exp(-s²/2).
	swing := d.Swing * math.Exp(-(2*2*math.Pi/24)*(2*2*math.Pi/24)/2)
	near(t, "afternoon", fleetMean(series, 14*time.Hour, 15*time.Hour)/weekdays, 1+swing, 0.001)
	near(t, "night", fleetMean(series, 2*time.Hour, 3*time.Hour)/weekdays, 1-swing, 0.006)
}

func TestDayNightNoiseBurstsAndMemory(t *testing.T) {
	lagged := func(v []float64) float64 { return stat.Correlation(v[1:], v[:len(v)-1], nil) }
	d := workload.DayNight{VMs: 1, Duration: 5 * day, Step: time.Minute, Mean: 0.2, Noise: 0.1, Memory: 0.5}
	s := generate(t, d, 1)[0]
	near(t, "noise", stat.StdDev(s.CPU.Values, nil)/stat.Mean(s.CPU.Values, nil), 0.1, 0.004)
	near(t, "autocorrelation of CPU", lagged(s.CPU.Values), math.Exp(-1.0/30), 0.001)
	near(t, "autocorrelation of memory", lagged(s.Memory.Values), math.Exp(-1.0/720), 0.001)

	d = workload.DayNight{VMs: 200, Duration: 5 * day, Step: 5 * time.Minute, Bursts: 2}
	near(t, "load of bursts", fleetMean(generate(t, d, 1), 0, d.Duration), 2*20.0/1440*0.4, 0.0003)
}

func TestDayNightOnlyAppendsWhenLonger(t *testing.T) {
	d := workload.DayNight{VMs: 12, Duration: day + time.Minute, Step: time.Hour, Mean: 0.8, Swing: 1, Noise: 1, Bursts: 9, Memory: 0.9}
	short := generate(t, d, 7)
	if reflect.DeepEqual(short, generate(t, d, 8)) {
		t.Error("another seed gave the same series")
	}
	if short[0].Name != "vm-00" || short[11].Name != "vm-11" || &short[0].Times[0] != &short[11].Times[0] || short[0].End != d.Duration {
		t.Errorf("names must sort, and times be shared: %+v", short[0])
	}
	d.Duration *= 3
	for i, long := range generate(t, d, 7) {
		if !slices.Equal(short[i].CPU.Values, long.CPU.Values[:25]) || !slices.Equal(short[i].Memory.Values, long.Memory.Values[:25]) {
			t.Errorf("%s changed", long.Name)
		}
		if all := slices.Concat(long.CPU.Values, long.Memory.Values); !(slices.Min(all) >= 0 && slices.Max(all) <= 1) {
			t.Errorf("%s has a share outside 0 to 1", long.Name)
		}
	}
}

func TestDayNightRefusals(t *testing.T) {
	for cause, change := range map[string]func(*workload.DayNight){
		"count of VMs": func(d *workload.DayNight) { d.VMs = 0 },
		"duration":     func(d *workload.DayNight) { d.Duration = workload.Forever },
		"step between": func(d *workload.DayNight) { d.Step = 0 },
		"limit":        func(d *workload.DayNight) { d.Step = 1 },
		"bursts":       func(d *workload.DayNight) { d.Bursts = math.Inf(1) },
		"mean":         func(d *workload.DayNight) { d.Mean = 25 },
		"noise":        func(d *workload.DayNight) { d.Noise = math.NaN() },
	} {
		d := workload.DefaultDayNight()
		change(&d)
		_, err := d.Generate(1)
		refused(t, err, cause)
	}
}
