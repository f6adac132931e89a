// Package trace reads the formats in which people record load, one file a format.
// Readers return what they read with warnings that tell of anything they had to
// decide; a fault in the input is an error that names the file, line and cause.
package trace

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

// usualStep is the time between samples where a trace does not say.
const usualStep = 5 * time.Minute

// usageFormat gathers series from the files of one trace.
type usageFormat interface {
	add(file source.File) error
	finish() (usage Dated[workload.Series], warnings []string, err error)
}

// Usage reads the demand of each VM from a file, a folder or an archive, and
// returns the series in order of name, with warnings.
//
// The format is "planetlab", "google", "bitbrains", "materna", "opendc" or "csv" (a table of
// time, vm, cpu and optionally memory, or of time and a column for each VM), or empty to
// recognise it from the first file. Dates and Unix timestamps count from the earliest.
func Usage(path, format string) ([]workload.Series, []string, error) {
	dated, warnings, err := DatedUsage(path, format)
	series, warnings := dated.undated(path, "sample", warnings)
	return series, warnings, err
}

// DatedUsage is [Usage] with the date of time 0.
func DatedUsage(path, format string) (none Dated[workload.Series], _ []string, _ error) {
	if strings.EqualFold(format, "opendc") || format == "" && isOpenDC(path) {
		return openDCWorkload(path)
	}
	reader, err := gatherUsage(path, format)
	if err != nil {
		return none, nil, err
	}
	name := source.Name(path)
	usage, warnings, err := reader.finish()
	if err == nil {
		err = sortSeries(name, usage.Items)
	}
	if err != nil {
		if !strings.HasPrefix(err.Error(), name) {
			err = fault.Inputf("%s: %w", name, err)
		}
		return none, nil, err
	}
	for i, warning := range warnings {
		if !strings.HasPrefix(warning, name) {
			warnings[i] = name + ": " + warning
		}
	}
	return usage, warnings, nil
}

// sortSeries puts series in order of name, and refuses names that are the same or nearly so.
func sortSeries(trace string, series []workload.Series) error {
	if len(series) == 0 {
		return fault.Inputf("%s holds no samples", trace)
	}
	slices.SortFunc(series, func(a, b workload.Series) int { return cmp.Compare(a.Name, b.Name) })
	spelt := spellings{}
	for i, s := range series {
		if i > 0 && s.Name == series[i-1].Name {
			return fault.Inputf("%s has two files for the VM %q: name the folder of one day, or rename one", trace, s.Name)
		}
		if err := spelt.check(s.Name); err != nil {
			return fmt.Errorf("the VMs %w", err)
		}
	}
	return nil
}

func gatherUsage(path, format string) (reader usageFormat, err error) {
	err = source.Each(path, func(file source.File) error {
		if reader == nil {
			if reader, err = newUsageFormat(cmp.Or(format, recognise(file.Text))); err != nil {
				return err
			}
		}
		return reader.add(file)
	})
	if err == nil && reader == nil {
		err = fault.Inputf("%s holds no files", path)
	}
	return reader, err
}

func newUsageFormat(name string) (usageFormat, error) {
	switch strings.ToLower(name) {
	case "planetlab":
		return &percentFiles{columns: 1}, nil
	case "google":
		return &percentFiles{columns: 2}, nil
	case "bitbrains", "materna":
		return new(bitbrains), nil
	case "csv":
		return &longTable{byName: map[string]*longSeries{}}, nil
	}
	return nil, fault.Inputf("unknown usage format %q; choose from planetlab, google, bitbrains, materna, csv, opendc", name)
}

func recognise(text string) string {
	start := strings.TrimSpace(text[:min(len(text), 4096)])
	first, _, _ := strings.Cut(start, "\n")
	fields := strings.Fields(first)
	numeric := !slices.ContainsFunc(fields, func(field string) bool {
		_, err := units.Number(strings.TrimSuffix(field, "%"))
		return err != nil
	})
	switch {
	case numeric && len(fields) == 1:
		return "planetlab"
	case numeric && len(fields) == 2:
		return "google"
	case strings.Contains(strings.ToLower(start), "cpu capacity provisioned"):
		return "bitbrains"
	}
	return "csv"
}

// seriesName is the name of the VM that a file describes. Only a plain extension
// goes, since PlanetLab's names are full of dots.
func seriesName(file source.File) string {
	name := file.Base()
	if ext := path.Ext(name); strings.EqualFold(ext, ".csv") || strings.EqualFold(ext, ".txt") {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

// medianStep returns the usual time between samples, or 0 if there is only one.
func medianStep(times []time.Duration) time.Duration {
	if len(times) < 2 {
		return 0
	}
	steps := make([]time.Duration, len(times)-1)
	for i := range steps {
		steps[i] = times[i+1] - times[i]
	}
	slices.Sort(steps)
	return steps[(len(steps)-1)/2]
}

// closeSeries gives each series' last sample its usual length, and moves dates
// and timestamps so that the earliest is time 0.
func closeSeries(series []workload.Series, dated bool) (Dated[workload.Series], error) {
	times, commonStep := newExtent(), time.Duration(0)
	steps := make([]time.Duration, len(series))
	for i, s := range series {
		steps[i] = medianStep(s.Times)
		commonStep = cmp.Or(commonStep, steps[i])
		times.add(s.Times[0], s.Name)
		times.add(s.Times[len(s.Times)-1], s.Name)
	}
	origin, date, err := times.origin(dated)
	if err != nil {
		return Dated[workload.Series]{}, err
	}
	for i := range series {
		s := &series[i]
		for j := range s.Times {
			s.Times[j] -= origin
		}
		s.End = s.Times[len(s.Times)-1] + cmp.Or(steps[i], commonStep, usualStep)
	}
	return Dated[workload.Series]{series, date}, nil
}

// counted appends a warning about a kind of oddity, if there were any.
func counted(warnings []string, count int, what string) []string {
	if count == 0 {
		return warnings
	}
	return append(warnings, fmt.Sprintf("%d %s", count, what))
}

// ofFile leads each warning with a file's name.
func ofFile(name string, warnings []string) []string {
	for i := range warnings {
		warnings[i] = name + ": " + warnings[i]
	}
	return warnings
}
