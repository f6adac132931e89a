package scenario

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

// signal is a figure over time. A bare value is a number, or else a path; a bare list is its values.
type signal struct {
	Path   string             `yaml:"path,shorthand"`
	Values []float64          `yaml:"values,shorthand"`
	Period *yamlfile.Duration `yaml:"period"`
	Start  *date              `yaml:"start"`
}

func (l *loader) addTariff(config *sim.Config) error {
	for _, part := range []struct {
		key   string
		from  *signal
		to    *workload.Signal
		least float64
	}{
		{"price", l.file.Price, &config.Tariff.Price, math.Inf(-1)},
		{"carbon", l.file.Carbon, &config.Tariff.Carbon, 0},
		{"pue", l.file.PUE, &config.Tariff.PUE, 1},
	} {
		if part.from == nil {
			continue
		}
		s, err := l.signal(part.key, part.from)
		if err != nil {
			return err
		}
		err = s.Validate()
		l.require(err == nil, part.key, "%w", err)
		l.require(len(s.Values) == 0 || slices.Min(s.Values) >= part.least, part.key, "no value can be below %g", part.least)
		*part.to = s
	}
	return nil
}

func (l *loader) signal(key string, from *signal) (s workload.Signal, err error) {
	l.require(from.Period == nil || *from.Period >= yamlfile.Duration(time.Second), key+".period", "it must be at least 1s")
	l.require((from.Path == "") != (len(from.Values) == 0), key, "give a number, a path, or values")
	number, notNumber := units.Number(from.Path)
	l.require(from.Start == nil || from.Path != "" && notNumber != nil, key+".start", "it needs a path")
	switch {
	case l.doc.Err() != nil:
	case from.Path == "":
		s = workload.Signal{Values: from.Values, Period: time.Duration(*cmp.Or(from.Period, new(yamlfile.Duration(24*time.Hour))))}
		for i := range s.Values {
			s.Times = append(s.Times, s.Period/time.Duration(len(s.Values))*time.Duration(i))
		}
	case notNumber == nil:
		s = workload.Steady(number)
	default:
		return l.readSignal(key, from)
	}
	return s, nil
}

func (l *loader) readSignal(key string, from *signal) (workload.Signal, error) {
	path, read := l.locate(key, from.Path, false), trace.Signal
	if strings.EqualFold(filepath.Ext(path), ".parquet") {
		l.require(key == "carbon", key, "only carbon is read from Parquet; give a table of time and value")
		read = trace.OpenDCCarbon
	}
	if err := l.doc.Err(); err != nil {
		return workload.Signal{}, err
	}
	s, warnings, err := read(path, cmp.Or(from.Start, &l.file.Start).at)
	l.note(warnings)
	if from.Period != nil {
		s.Period = time.Duration(*from.Period)
	}
	return s, err
}
