package workload

import (
	"math"
	"testing"
	"time"
)

func TestArrivalsHaveTheirMeans(t *testing.T) {
	a := Arrivals{Count: 20_000, Duration: 7 * day, Swing: 0.6, Length: 2 * time.Hour, Cores: []int{1, 3}}
	requests, err := a.Requests(1, 0.5)
	if err != nil {
		t.Fatal(err)
	}
	var hours, weight, byDay float64
	for _, r := range requests {
		hours, weight = hours+r.Duration().Hours(), weight+r.Weight
		if hour := (r.Start % day).Hours(); math.Abs(hour-busiestHour) < 6 {
			byDay++
		}
	}
	for name, pair := range map[string][2]float64{"length": {hours, 2}, "weight": {weight, 2}, "share by day": {byDay, 0.5 + a.Swing/math.Pi}} {
		if got := pair[0] / float64(a.Count); math.Abs(got/pair[1]-1) > 0.007 {
			t.Errorf("the mean %s is %g, want %g", name, got, pair[1])
		}
	}
}
