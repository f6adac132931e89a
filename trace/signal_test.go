package trace

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func FuzzSignalAndFailures(f *testing.F) {
	f.Add("time,value\n2024-03-05,2\n2024-03-03,1\n")
	f.Add("time;price\n0;0,25\n1h;-0,5\n")
	f.Add("host,time,duration\n0,2024-03-05,2h\n")
	f.Fuzz(func(t *testing.T, text string) {
		path, start := filepath.Join(t.TempDir(), "t.csv"), time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if file, _, err := Signal(path); err == nil {
			for _, then := range []Afterwards{{}, {Hold: true}, {Period: 100 * time.Hour}} {
				if s, err := file.From(start, then); err == nil && (len(s.Times) == 0 || s.Validate() != nil) {
					t.Errorf("accepted %+v", s)
				}
			}
		}
		failures, _, _ := Failures(path, Machines(1), start)
		for _, failure := range failures {
			if failure.Host != 0 || failure.At < 0 || failure.At+failure.Lasts <= failure.At {
				t.Errorf("accepted %+v", failure)
			}
		}
	})
}

func TestFailuresCountFromTheStart(t *testing.T) {
	path := savedTable(t, "host,time,duration\n0,2024-03-01,1h\n0,2024-03-03 23:00,3h\n0,2024-03-05,1h")
	got, _, err := Failures(path, Machines(1), time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC))
	if want := []Failure{{Lasts: 2 * time.Hour}, {At: oneDay, Lasts: time.Hour}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMonthlySamplesEndWithTheirMonth(t *testing.T) {
	file, _, err := Signal(savedTable(t, "time;value\n2024-01-01;−0,5\n2024-02-01;1\n2024-03-01;2"))
	noError(t, err)
	if s, err := file.From(time.Time{}, Afterwards{}); err != nil || s.End != (31+29+31)*oneDay || s.Values[0] != -0.5 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestElectricityMapsIsReadAsItIs(t *testing.T) {
	for _, names := range []string{
		"Carbon Intensity gCO₂eq/kWh (direct),Carbon Intensity gCO₂eq/kWh (LCA),Low Carbon Percentage",
		"Carbon intensity gCO₂eq/kWh (direct),Carbon intensity gCO₂eq/kWh (Life cycle),Carbon-free energy percentage (CFE%)",
	} {
		path := savedTable(t, "Datetime (UTC),Zone Id,"+names+"\n2023-01-01 00:00:00,XX,1,2,80\n2023-01-01 01:00:00,XX,3,4,80")
		for want, read := range map[float64]func(string) (SignalFile, []string, error){3: DirectCarbon, 4: Signal} {
			file, warnings, err := read(path)
			noError(t, err)
			start := file.Origin.Add(time.Hour)
			if s, err := file.From(start, Afterwards{}); err != nil || warnings != nil || s.Values[0] != want || file.Before(start).Values[0] != want-2 {
				t.Errorf("got %+v, %v, %v", s, warnings, err)
			}
		}
	}
}
