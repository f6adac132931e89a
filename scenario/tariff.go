package scenario

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/form"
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
	Hold   bool               `yaml:"hold"`
	Start  *date              `yaml:"start"`
}

// A tariffPart is price, carbon or PUE.
type tariffPart struct {
	key string
	*signal
	to    *workload.Signal
	least float64
	file  trace.SignalFile
}

func (s *signal) isFile() bool {
	_, notNumber := units.Number(s.Path)
	return s.Path != "" && notNumber != nil
}

// readTariff reads the files, whose dates may settle that of time 0.
func (l *loader) readTariff(config *sim.Config) error {
	for _, part := range []tariffPart{
		{key: "price", signal: l.file.Price, to: &config.Tariff.Price, least: math.Inf(-1)},
		{key: "carbon", signal: l.file.Carbon, to: &config.Tariff.Carbon},
		{key: "pue", signal: l.file.PUE, to: &config.Tariff.PUE, least: 1},
	} {
		if part.signal == nil {
			continue
		}
		if path := l.checkSignal(part.key, part.signal); path != "" && l.doc.Err() == nil {
			file, warnings, err := trace.Signal(path)
			if err != nil {
				return err
			}
			l.note(warnings)
			l.require(part.Start == nil || !file.Origin.IsZero(), part.key+".start", "it needs a file with dates")
			part.file = file
		}
		l.signals = append(l.signals, part)
	}
	return nil
}

// checkSignal returns the path of the signal's file, if it has one.
func (l *loader) checkSignal(key string, from *signal) string {
	l.require(from.Period == nil || *from.Period >= yamlfile.Duration(time.Second), key+".period", "it must be at least 1s")
	l.require((from.Path == "") != (len(from.Values) == 0), key, "give a number, a path, or values")
	l.require(from.Start == nil || from.isFile(), key+".start", "it needs a path")
	l.require(!from.Hold || from.isFile() && from.Period == nil, key+".hold", "it needs a path, and no period")
	if !from.isFile() {
		return ""
	}
	l.require(key == "carbon" || !strings.EqualFold(filepath.Ext(from.Path), ".parquet"), key, "only carbon is read from Parquet; give a table of time and value")
	return l.locate(key, from.Path, false)
}

func (l *loader) addTariff(*sim.Config) error {
	for _, part := range l.signals {
		s, err := part.from(l.start)
		if err == nil {
			err = s.Validate()
		}
		l.require(err == nil, part.key, "%w", err)
		l.require(len(s.Values) == 0 || slices.Min(s.Values) >= part.least, part.key, "no value can be below %g", part.least)
		*part.to = s
	}
	return nil
}

func (p *tariffPart) from(start time.Time) (workload.Signal, error) {
	var period time.Duration
	form.Assign(&period, p.Period)
	switch {
	case p.isFile():
		return p.file.From(cmp.Or(p.Start, &date{start}).at, trace.Afterwards{Period: period, Hold: p.Hold, Tariff: p.key != "carbon"})
	case p.Path != "":
		number, err := units.Number(p.Path)
		return workload.Steady(number), err
	}
	return trace.Cycle(p.Values, cmp.Or(period, 24*time.Hour), start), nil
}
