package rvtools

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/input/units"
)

// The columns that every sheet of hosts or VMs may have. A sheet's own follow them.
const (
	colHost = iota
	colCluster
	colDatacenter
	colServer
	placeColumns
)

func withPlace(needHost bool, own ...table.Column) []table.Column {
	return slices.Concat([]table.Column{
		{Name: "Host", Required: needHost}, {Name: "Cluster"}, {Name: "Datacenter"}, {Name: "VI SDK Server"},
	}, own)
}

// place is where a row says that its host or VM is.
type place struct{ server, datacenter, cluster, host string }

func placeOf(r *table.Reader) place {
	return place{r.Text(colServer), r.Text(colDatacenter), r.Text(colCluster), r.Text(colHost)}
}

// agree reports whether two cells may mean the same, as they do if one is empty.
func agree(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }

// memoryColumn is in MiB, which older versions of RVTools call MB.
func memoryColumn(name string) table.Column {
	return table.Column{Name: name, Required: true, Units: []string{"MB", "MiB"}}
}

func mebibytes(cell string) (int64, error) {
	if _, err := units.Number(cell); err == nil {
		cell += " MiB"
	}
	return units.Bytes(cell)
}

func megahertz(cell string) (float64, error) {
	number, scale := strings.TrimSuffix(strings.ToLower(cell), "mhz"), 1.0
	if giga, ok := strings.CutSuffix(number, "ghz"); ok {
		number, scale = giga, 1000
	}
	value, err := units.Number(strings.TrimSpace(number))
	if err != nil || value < 0 {
		return 0, fmt.Errorf("%.60q is not a speed in MHz", cell)
	}
	return value * scale, nil
}

func positive[T int64 | float64](r *table.Reader, col int, parse func(string) (T, error)) T {
	value := table.Parse(r, col, parse)
	if value <= 0 {
		r.Fail(col, "it must be above 0")
	}
	return value
}

// percent reads a share of 100, which a spreadsheet may show with its sign.
func percent(cell string) (float64, error) {
	value, err := units.Number(strings.TrimSpace(strings.TrimSuffix(cell, "%")))
	if err != nil || value < 0 || value > 200 { // Turbo clocks pass 100.
		return 0, fmt.Errorf("%.60q is not a percentage", cell)
	}
	return min(value/100, 1), nil
}

// list splits a cell that holds several names.
func list(cell string) (names []string) {
	for _, name := range strings.FieldsFunc(cell, func(c rune) bool { return c == ',' || c == ';' }) {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// flag reads a cell that is true or false. An empty one is false.
func flag(r *table.Reader, col int) bool {
	switch strings.ToLower(r.Text(col)) {
	case "true", "yes", "1":
		return true
	case "false", "no", "0", "":
	default:
		r.Fail(col, "%.60q is neither True nor False", r.Text(col))
	}
	return false
}

// poweredOn reads a Powerstate cell.
func poweredOn(r *table.Reader, col int) bool {
	switch strings.ToLower(strings.ReplaceAll(r.Text(col), " ", "")) {
	case "poweredon", "on":
		return true
	case "poweredoff", "off", "suspended":
	default:
		r.Fail(col, "%.60q is not poweredOn, poweredOff or suspended", r.Text(col))
	}
	return false
}

// ids hands out names, adding a number to one that is taken.
type ids map[string]int

func (taken ids) unique(name string) string {
	id := name
	for taken[id] > 0 {
		taken[name]++
		id = fmt.Sprintf("%s#%d", name, taken[name])
	}
	taken[id] = 1
	return id
}

// labels makes a map of the pairs that have a value.
func labels(pairs ...string) map[string]string {
	all := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			all[pair[0]] = strings.Clone(pair[1])
		}
	}
	return all
}
