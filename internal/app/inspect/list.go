package inspect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/suggest"
)

// PageSize is how many rows a page of a list has.
const PageSize = 100

// Query chooses a page of a list.
type Query struct {
	// Each word of Text must occur in a row's names, state or labels, in any letter case. A word
	// such as rack=r1 must be a whole label.
	Text string
	// Sort is a column, after a minus for the highest first.
	Sort string
	// Page counts from 1.
	Page int
}

// List is one page of the rows that match.
type List[Row any] struct {
	Rows  []Row `json:"rows"`
	Total int   `json:"total"`
	Page  int   `json:"page"`
	Pages int   `json:"pages"`
}

func (q Query) matcher() func(labels cluster.Labels, names ...string) bool {
	text := strings.ToLower(q.Text)
	words := strings.Fields(text)
	return func(labels cluster.Labels, names ...string) bool {
		if len(words) == 0 {
			return true
		}
		all := strings.ToLower("\n" + strings.Join(append(labels.Pairs(), names...), "\n") + "\n")
		// A label's value may have spaces.
		return strings.Contains(all, "\n"+text+"\n") || !slices.ContainsFunc(words, func(word string) bool {
			if strings.Contains(word, "=") {
				word = "\n" + word + "\n"
			}
			return !strings.Contains(all, word)
		})
	}
}

type columns[Row any] map[string]func(a, b *Row) int

func (all columns[Row]) list(rows []Row, q Query) (List[Row], error) {
	name, descending := strings.CutPrefix(cmp.Or(q.Sort, "id"), "-")
	compare, byID := all[name], all["id"]
	if compare == nil {
		return List[Row]{}, suggest.Unknown("column", name, slices.Sorted(maps.Keys(all)))
	}
	order := make([]*Row, len(rows))
	for i := range rows {
		order[i] = &rows[i]
	}
	slices.SortFunc(order, func(a, b *Row) int {
		if descending {
			a, b = b, a
		}
		if c := compare(a, b); c != 0 {
			return c
		}
		return byID(a, b)
	})
	l := List[Row]{Rows: []Row{}, Total: len(rows), Pages: max((len(rows)+PageSize-1)/PageSize, 1)}
	l.Page = min(max(q.Page, 1), l.Pages)
	for _, row := range first(order[(l.Page-1)*PageSize:], PageSize) {
		l.Rows = append(l.Rows, *row)
	}
	return l, nil
}

// byName puts host-9 before host-10.
func byName(a, b string) int {
	digit := func(s string, i int) bool { return i >= 0 && i < len(s) && '0' <= s[i] && s[i] <= '9' }
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	for digit(a, i-1) {
		i--
	}
	x, y := i, i
	for digit(a, x) {
		x++
	}
	for digit(b, y) {
		y++
	}
	if x > i && y > i && x != y {
		return x - y
	}
	return strings.Compare(a, b)
}

var hostColumns = columns[Host]{
	"id":     func(a, b *Host) int { return byName(a.ID, b.ID) },
	"state":  func(a, b *Host) int { return strings.Compare(a.State, b.State) },
	"rack":   func(a, b *Host) int { return cmp.Or(byName(a.Cluster, b.Cluster), byName(a.Rack, b.Rack)) },
	"vms":    func(a, b *Host) int { return a.VMs - b.VMs },
	"cpu":    func(a, b *Host) int { return cmp.Compare(a.CPU.Share(), b.CPU.Share()) },
	"memory": func(a, b *Host) int { return cmp.Compare(a.Memory.Share(), b.Memory.Share()) },
	"gpus":   func(a, b *Host) int { return cmp.Compare(a.GPUs.Share(), b.GPUs.Share()) },
}

var vmColumns = columns[VM]{
	"id":     func(a, b *VM) int { return byName(a.ID, b.ID) },
	"name":   func(a, b *VM) int { return byName(cmp.Or(a.Name, a.ID), cmp.Or(b.Name, b.ID)) },
	"host":   func(a, b *VM) int { return byName(a.Host, b.Host) },
	"cores":  func(a, b *VM) int { return cmp.Compare(a.CPU.Allocated, b.CPU.Allocated) },
	"cpu":    func(a, b *VM) int { return cmp.Compare(a.CPU.Share(), b.CPU.Share()) },
	"size":   func(a, b *VM) int { return cmp.Compare(a.Memory.Allocated, b.Memory.Allocated) },
	"memory": func(a, b *VM) int { return cmp.Compare(a.Memory.Share(), b.Memory.Share()) },
	"gpus":   func(a, b *VM) int { return cmp.Compare(a.GPUs.Allocated, b.GPUs.Allocated) },
}

// ListHosts returns a page of the hosts.
func (c *Cluster) ListHosts(q Query) (List[Host], error) {
	var rows []Host
	matches := q.matcher()
	for i, h := range c.hosts {
		if matches(c.Hosts[i].Labels, h.ID, "state="+h.State, c.Hosts[i].GPUModel) {
			rows = append(rows, h)
		}
	}
	return hostColumns.list(rows, q)
}

// ListVMs returns a page of the running VMs.
func (c *Cluster) ListVMs(q Query) (List[VM], error) {
	var rows []VM
	matches := q.matcher()
	for i := range c.VMs {
		if row := c.vmRow(i); matches(c.VMs[i].Labels, row.ID, row.Name, "host="+row.Host) {
			rows = append(rows, row)
		}
	}
	return vmColumns.list(rows, q)
}

// Found is the answer to a search.
type Found struct {
	Hosts List[Host] `json:"hosts"`
	VMs   List[VM]   `json:"vms"`
}

// Search returns the first page of both lists.
func (c *Cluster) Search(text string) (f Found) {
	f.Hosts, _ = c.ListHosts(Query{Text: text}) // Only a column can be wrong.
	f.VMs, _ = c.ListVMs(Query{Text: text})
	return f
}
