package scenario

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/sim"
	"github.com/tonnage/tonnage/trace"
)

type failures struct {
	Trace   string            `yaml:"trace,shorthand"`
	Repair  yamlfile.Duration `yaml:"repair" default:"1h"`
	Restart yamlfile.Duration `yaml:"restart"`
}

type checkpoints struct {
	Every yamlfile.Duration `yaml:"every,shorthand"`
	Takes yamlfile.Duration `yaml:"takes"`
}

func (l *loader) checkFailures() {
	f := l.file.Failures
	if f == nil {
		return
	}
	if f.Trace != "" {
		f.Trace = l.locate("failures.trace", f.Trace, false)
	}
	l.require(f.Repair > 0 && time.Duration(f.Repair) <= horizon, "failures.repair", "it must be above 0 and at most 99 years")
	l.require(time.Duration(f.Restart) <= horizon, "failures.restart", "it must be at most 99 years")
}

func (l *loader) addFailures(config *sim.Config) error {
	f := l.file.Failures
	if f == nil {
		return nil
	}
	config.Failures = sim.Failures{Repair: time.Duration(f.Repair), Restart: time.Duration(f.Restart)}
	if f.Trace == "" {
		if !slices.ContainsFunc(config.Hosts, func(h cluster.Host) bool { return h.FailureRate > 0 }) {
			l.warn("failures", "it has no effect, because there is no trace and no host has an mtbf")
		}
		return nil
	}
	known, warnings, err := trace.Failures(f.Trace, config.Hosts, l.start)
	l.note(warnings)
	for _, failure := range known {
		config.Failures.Trace = append(config.Failures.Trace, sim.Failure(failure))
	}
	return err
}
