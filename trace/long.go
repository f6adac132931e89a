package trace

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/workload"
)

const (
	longTime = iota
	longVM
	longCPU
	longMemory
)

var longColumns = []table.Column{
	longTime:   timeColumn,
	longVM:     {Name: "vm", Aliases: []string{"vm_id", "vm_name", "id", "name"}, Required: true},
	longCPU:    {Name: "cpu", Aliases: []string{"cpu_usage", "cpu_used", "cores"}, Required: true},
	longMemory: {Name: "memory", Aliases: []string{"mem", "ram", "memory_usage", "memory_used"}},
}

// longTable reads rows of time, vm, cpu and memory, in any order and any number
// of files. Bare numbers are cores and GiB; 50% is a share of the VM.
type longTable struct {
	byName   map[string]*longSeries
	order    []*longSeries
	files    []string
	dated    bool
	warnings []string
}

type longSeries struct {
	name        string
	cpu, memory notation
	rows        []longRow
}

type longRow struct {
	at          time.Duration
	cpu, memory float64
	file, line  int32
}

// notation is how a VM's rows give a resource. They must all agree.
type notation uint8

const (
	absent notation = iota
	asShare
	asAmount
)

func (n notation) String() string { return [...]string{"no value", "a percentage", "an amount"}[n] }

func (t *longTable) add(file source.File) error {
	r, wide, err := openUsage(file)
	if err != nil {
		return err
	}
	read := t.readLong
	if wide {
		read = t.readWide
	}
	t.files = append(t.files, r.Name())
	if err := read(r); err != nil {
		return err
	}
	t.dated = t.dated || r.Dated(longTime)
	t.warnings = append(t.warnings, r.Ignored()...)
	return nil
}

func (t *longTable) readLong(r *table.Reader) error {
	for r.Next() {
		name := r.Text(longVM)
		if name == "" {
			r.Fail(longVM, "the cell is empty: name the VM")
		}
		t.addSample(r, name, readSampleTime(r), longCPU, longMemory)
	}
	return r.Err()
}

func (t *longTable) addSample(r *table.Reader, name string, at time.Duration, cpu, memory int) {
	s := t.byName[name]
	if s == nil {
		s = &longSeries{name: strings.Clone(name), cpu: notationOf(r, cpu), memory: notationOf(r, memory)}
		t.byName[s.name], t.order = s, append(t.order, s)
	}
	s.rows = append(s.rows, longRow{
		at: at, cpu: longValue(r, cpu, s.cpu, cluster.CPU), memory: longValue(r, memory, s.memory, cluster.Memory),
		file: int32(len(t.files) - 1), line: int32(r.Line()),
	})
}

func notationOf(r *table.Reader, col int) notation {
	switch {
	case r.Empty(col):
		return absent
	case strings.HasSuffix(r.Value(col), "%"):
		return asShare
	}
	return asAmount
}

func longValue(r *table.Reader, col int, first notation, resource cluster.Resource) float64 {
	switch given := notationOf(r, col); {
	case given != first:
		r.Fail(col, "this row has %s, but the VM's first has %s: write them all one way", given, first)
	case given == asShare:
		return r.Share(col)
	case resource == cluster.CPU:
		return float64(r.Cores(col)) / float64(cluster.Core)
	case given == asAmount:
		return float64(r.Memory(col))
	}
	return 0
}

func (t *longTable) finish() (Dated[workload.Series], []string, error) {
	series, repeats := make([]workload.Series, len(t.order)), 0
	for i, from := range t.order {
		slices.SortStableFunc(from.rows, func(a, b longRow) int { return cmp.Compare(a.at, b.at) })
		s := &series[i]
		s.Name, s.CPU.Absolute, s.Memory.Absolute = from.name, from.cpu == asAmount, from.memory == asAmount
		for j, row := range from.rows {
			if before := from.rows[max(j-1, 0)]; j > 0 && before.at == row.at {
				if before.cpu != row.cpu || before.memory != row.memory {
					return Dated[workload.Series]{}, nil, fault.At(t.files[row.file], int(row.line), "%.60q has other values for this time at %s:%d: keep one of the rows",
						s.Name, t.files[before.file], before.line)
				}
				repeats++
				continue
			}
			s.Times, s.CPU.Values = append(s.Times, row.at), append(s.CPU.Values, row.cpu)
			if from.memory != absent {
				s.Memory.Values = append(s.Memory.Values, row.memory)
			}
		}
		from.rows = nil
	}
	usage, err := closeSeries(series, t.dated)
	return usage, counted(t.warnings, repeats, "rows repeat another exactly, and count once"), err
}
