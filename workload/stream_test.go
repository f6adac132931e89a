package workload

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestStreamsHoldWhatIsGenerated(t *testing.T) {
	d := DefaultDayNight()
	d.VMs, d.Memory = 3, 0.5
	want, err := d.Generate(5)
	if err != nil {
		t.Fatal(err)
	}
	d.VMs = mostHeld/int(d.samples()) + 1
	streams, err := d.Stream(5)
	if err != nil {
		t.Fatal(err)
	}
	for i := range want {
		for _, pair := range [][2]Samples{{streams[i].CPU, want[i].CPU}, {streams[i].Memory, want[i].Memory}} {
			got, fill := make([]float64, d.samples()), pair[0].Stream()
			for part := range slices.Chunk(got, 7) {
				fill(part)
			}
			if !slices.Equal(got, pair[1].Values) {
				t.Errorf("VM %d streams %v, want %v", i, got, pair[1].Values)
			}
		}
	}
}

func TestTheDailyCurveAgreesWithItsFormula(t *testing.T) {
	d := DayNight{VMs: 1, Duration: 15 * day, Step: 20 * time.Minute, Mean: 0.2, Swing: 0.6}
	series, err := d.Generate(2)
	if err != nil {
		t.Fatal(err)
	}
	c := d.cpu(nil, stream(2, "cpu", 0))
	for i, at := range series[0].Times {
		hour := at.Hours() - c.peak.hour
		want := c.level * (1 + d.Swing*math.Cos(2*math.Pi*hour/24))
		if int(math.Floor((hour+12)/24))%7 >= 5 {
			want *= weekendLevel
		}
		if got := series[0].CPU.Values[i]; math.Abs(got-want) > 1e-13 {
			t.Fatalf("at %v: %v, want %v", at, got, want)
		}
	}
}
