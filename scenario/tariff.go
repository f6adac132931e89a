package scenario

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
	"github.com/tonnage/tonnage/workload"
)

// signal is a figure over time, on the scenario's clock.
type signal struct {
	form.Signal
	Hold  bool  `yaml:"hold"`
	Start *date `yaml:"start"`
}

// A tariffPart is price, carbon, PUE or solar power.
type tariffPart struct {
	key string
	*signal
	to    *workload.Signal
	least float64
	file  trace.SignalFile
}

// readTariff reads the files, whose dates may settle that of time 0.
func (l *loader) readTariff(config *sim.Config) error {
	for _, part := range l.tariffParts(config) {
		if part.signal == nil {
			continue
		}
		if path := l.checkSignal(part.key, part.signal); path != "" && l.doc.Err() == nil {
			file, warnings, err := part.Read(path)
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
	if watts, err := units.Watts(from.Path); err == nil && strings.HasSuffix(key, "solar") {
		from.Path = strconv.FormatFloat(watts, 'f', -1, 64)
	}
	from.Check(l.doc, key)
	l.require(from.Start == nil || from.IsFile(), key+".start", "it needs a path")
	l.require(!from.Hold || from.IsFile() && from.Period == nil, key+".hold", "it needs a path, and no period")
	if !from.IsFile() {
		return ""
	}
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
	if p.IsFile() && p.Start != nil {
		start = p.Start.at
	}
	return p.From(p.file, start, trace.Afterwards{Hold: p.Hold, Tariff: !strings.HasSuffix(p.key, "carbon")})
}
