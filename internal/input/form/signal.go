package form

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

// Signal is a figure over time. A bare value is a number, or else a path; a bare list is its values.
type Signal struct {
	Path     string             `yaml:"path,shorthand"`
	Values   []float64          `yaml:"values,shorthand"`
	Period   *yamlfile.Duration `yaml:"period"`
	Column   string             `yaml:"column" enum:"life-cycle,direct"`
	Forecast foresight          `yaml:"forecast"`
}

type foresight struct {
	Model string          `yaml:"model,shorthand" enum:"past,perfect"`
	Noise *yamlfile.Share `yaml:"noise"`
}

// IsFile reports whether Path names one.
func (s *Signal) IsFile() bool {
	_, notNumber := units.Number(s.Path)
	return s.Path != "" && notNumber != nil
}

// Check records what is wrong with the signal at a key, which ends in its kind, such as "carbon".
func (s *Signal) Check(doc *yamlfile.Document, key string) {
	carbon := strings.HasSuffix(key, "carbon")
	switch f := s.Forecast; {
	case s.Period != nil && *s.Period < yamlfile.Duration(time.Second):
		doc.Errorf(key+".period", "it must be at least 1s")
	case (s.Path == "") == (len(s.Values) == 0):
		doc.Errorf(key, "give a number, a path, or values")
	case !carbon && strings.EqualFold(filepath.Ext(s.Path), ".parquet"):
		doc.Errorf(key, "only carbon is read from Parquet; give a table of time and value")
	case s.Column != "" && (!carbon || !s.IsFile()):
		doc.Errorf(key+".column", "it is for a file of carbon from Electricity Maps")
	case f != foresight{} && !carbon && !strings.HasSuffix(key, "price"):
		doc.Errorf(key+".forecast", "policies are shown forecasts of price and carbon alone")
	case f.Noise != nil && (f.Model == "past" || *f.Noise > 1):
		doc.Errorf(key+".forecast.noise", "it is added to a perfect forecast, and must be from 0 to 100%%")
	}
}

// Read reads the signal's file, from where it has been found.
func (s *Signal) Read(path string) (trace.SignalFile, []string, error) {
	if s.Column == "direct" {
		return trace.DirectCarbon(path)
	}
	return trace.Signal(path)
}

// From returns the signal from a date on. The file is that of [Signal.Read], if it has one.
func (s *Signal) From(file trace.SignalFile, start time.Time, then trace.Afterwards) (signal workload.Signal, err error) {
	switch Assign(&then.Period, s.Period); {
	case s.IsFile():
		signal, err = file.From(start, then)
		signal.Earlier = file.Before(start)
	case s.Path != "":
		number, _ := units.Number(s.Path) // It is no file.
		signal = workload.Steady(number)
	default:
		signal = trace.Cycle(s.Values, cmp.Or(then.Period, 24*time.Hour), start)
	}
	signal.Foreseen = s.Forecast.Model == "perfect" || s.Forecast.Noise != nil
	Assign(&signal.Noise, s.Forecast.Noise)
	return signal, err
}
