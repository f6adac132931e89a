package trace

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
)

// Grafana exports one measure, here the CPU, with each series as rows or as a column.

var seriesRowColumns = []table.Column{
	longTime:   timeColumn,
	longVM:     {Name: "series", Aliases: []string{"metric"}, Required: true},
	longCPU:    {Name: "value", Required: true},
	longMemory: longColumns[longMemory],
}

const wideVMs = longMemory + 1

// openUsage takes a table as wide only if it has none of a long table's other columns.
func openUsage(file source.File) (r *table.Reader, wide bool, err error) {
	r, notLong := table.New(file, longColumns...)
	if !errors.Is(notLong, table.ErrNoColumn) {
		return r, false, notLong
	}
	if r, err = table.New(file, seriesRowColumns...); !errors.Is(err, table.ErrNoColumn) {
		return r, false, err
	}
	columns := append(slices.Clone(longColumns), table.Column{Name: "VM", Rest: true})
	columns[longVM].Required, columns[longCPU].Required = false, false
	r, err = table.New(file, columns...)
	if errors.Is(err, table.ErrNoColumn) || err == nil && (r.Has(longVM) || r.Has(longCPU) || r.Has(longMemory) || len(r.Members(wideVMs)) == 0) {
		return nil, false, notLong
	}
	return r, true, err
}

var (
	cpuWord    = regexp.MustCompile(`(?i)(?:^|\PL)cpu(?:\PL|$)`)
	memoryWord = regexp.MustCompile(`(?i)(?:^|\PL)(?:memory|mem|ram)(?:\PL|$)`)
)

// named returns the first name that has a word, or "".
func named(vms []table.Member, word *regexp.Regexp) string {
	for _, vm := range vms {
		if word.MatchString(vm.Name) {
			return vm.Name
		}
	}
	return ""
}

func (t *longTable) readWide(r *table.Reader) error {
	vms, header := r.Members(wideVMs), r.Line()
	for _, vm := range vms {
		if table.IsTotal(vm.Name) {
			return fault.At(r.Name(), header, "column %.60q looks like a total: remove it, or rename it if it is a VM", vm.Name)
		}
	}
	if memory := named(vms, memoryWord); memory != "" && named(vms, cpuWord) != "" {
		return fault.At(r.Name(), header, "column %.60q looks like memory, but each column is a VM's CPU: remove it, or write rows of time, vm, cpu and memory", memory)
	}
	for r.Next() {
		at := readSampleTime(r)
		for _, vm := range vms {
			switch strings.ToLower(r.Value(vm.Col)) {
			case "", "null", "undefined", "nan": // how Grafana writes that there is no sample
			default:
				t.addSample(r, vm.Name, at, vm.Col, longMemory)
			}
		}
	}
	if i := slices.IndexFunc(vms, func(vm table.Member) bool { return t.byName[vm.Name] == nil }); i >= 0 && r.Err() == nil {
		return fault.At(r.Name(), header, "column %.60q has no samples: remove it, or give the VM some", vms[i].Name)
	}
	return r.Err()
}
