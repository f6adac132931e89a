package trace

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

// percentFiles reads a file for each VM with a line for each five minutes:
// PlanetLab's "cpu%", or the Google series' "cpu% memory%".
type percentFiles struct {
	columns int
	series  []workload.Series
	times   []time.Duration
	above   [2]int
}

func (p *percentFiles) add(file source.File) error {
	text := strings.TrimRight(file.Text, " \t\r\n")
	if text == "" {
		return fault.Inputf("%s is empty: remove it, or give it samples", file.Name)
	}
	lines := strings.Count(text, "\n") + 1
	if lines > int(maxExtent/usualStep) {
		return fault.Inputf("%s has %d lines of five minutes each, which is past the limit of 100 years", file.Name, lines)
	}
	var values [2][]float64
	for column := range p.columns {
		values[column] = make([]float64, 0, lines)
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		column := 0
		for field := range strings.FieldsSeq(line) {
			percent, err := units.Number(strings.TrimSuffix(field, "%"))
			if err != nil || percent < 0 || column == p.columns {
				return p.misfit(file, number, line)
			}
			if percent > 100 {
				p.above[column]++
			}
			values[column] = append(values[column], percent/100)
			column++
		}
		if column < p.columns {
			return p.misfit(file, number, line)
		}
	}
	for len(p.times) < number {
		p.times = append(p.times, time.Duration(len(p.times))*usualStep)
	}
	p.series = append(p.series, workload.Series{
		Name: seriesName(file), Times: p.times[:number:number], End: time.Duration(number) * usualStep,
		CPU: workload.Samples{Values: values[0]}, Memory: workload.Samples{Values: values[1]},
	})
	return nil
}

func (p *percentFiles) misfit(file source.File, number int, line string) error {
	if line = strings.TrimSpace(line); line == "" {
		return fault.At(file.Name, number, "the line is empty, but each line stands for five minutes: remove it, or fill it in")
	}
	expected := [...]string{1: "one percentage of CPU, as in a PlanetLab trace", 2: "percentages of CPU and memory, as in a Google series"}
	return fault.At(file.Name, number, "%.60q is not %s", line, expected[p.columns])
}

func (p *percentFiles) finish() (Dated[workload.Series], []string, error) {
	short, example := 0, ""
	for _, s := range p.series {
		if len(s.Times) < len(p.times) {
			short, example = short+1, cmp.Or(example, s.Name)
		}
	}
	warnings := counted(nil, short, fmt.Sprintf("files, such as %.60q, have fewer than the %d lines of the longest; their series end early", example, len(p.times)))
	warnings = counted(warnings, p.above[0], "samples have CPU above 100%; a VM gets no more than its size")
	return Dated[workload.Series]{Items: p.series}, counted(warnings, p.above[1], "samples have memory above 100%; the excess counts as short"), nil
}
