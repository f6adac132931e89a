package form

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// maxHints bounds the searches for a similar id, each of which reads every id.
const maxHints = 20

// Names finds hosts or VMs by id, or VMs by name, and records those that it cannot find.
type Names struct {
	doc  *yamlfile.Document
	kind string
	// known holds the ids, and then all else that a word may be taken for.
	known []string
	count int
	index map[string]int
	// named holds the VMs of each name, and stopped the ids and names of those that do not run.
	named          map[string][]int
	stopped        map[string]bool
	missed, absent int

	// Groups, if set, holds names that each stand for several ids in a list.
	Groups map[string][]string
	// Gone is set for a live cluster, whose VMs come and go. It says whether a name or a
	// selection was met before. One that was not, and is like no other, goes into Unmatched.
	Gone      func(name string) bool
	Unmatched []string
	// Selected lists the selections by label that found a VM, as Gone would be asked of them.
	Selected []string
}

// Hosts returns the names of a snapshot's hosts.
func Hosts(doc *yamlfile.Document, s *cluster.Snapshot) *Names {
	return newNames(doc, "host", len(s.Hosts), func(i int) string { return s.Hosts[i].ID })
}

// VMs returns the names of a snapshot's VMs.
func VMs(doc *yamlfile.Document, s *cluster.Snapshot) *Names {
	n := newNames(doc, "VM", len(s.VMs), func(i int) string { return s.VMs[i].ID })
	n.named, n.stopped = map[string][]int{}, map[string]bool{}
	for i := range s.VMs {
		if name := s.VMs[i].Name; name != "" {
			n.named[name], n.known = append(n.named[name], i), append(n.known, name)
		}
	}
	for _, vm := range s.Stopped {
		for _, word := range slices.Compact([]string{vm.ID, cmp.Or(vm.Name, vm.ID)}) {
			n.stopped[word], n.known = true, append(n.known, word)
		}
	}
	return n
}

// Known returns every id and name, those of stopped VMs too.
func (n *Names) Known() []string { return n.known }

func newNames(doc *yamlfile.Document, kind string, count int, id func(int) string) *Names {
	n := &Names{doc: doc, kind: kind, count: count, known: make([]string, count), index: make(map[string]int, count)}
	for i := count - 1; i >= 0; i-- {
		n.known[i], n.index[id(i)] = id(i), i
	}
	return n
}

// CheckUnique records each id in the list at path that an earlier item has.
func (n *Names) CheckUnique(path string) {
	for i, id := range n.known[:n.count] {
		if n.index[id] != i {
			n.doc.Errorf(Item(path, i)+".id", "an earlier %s has the id %q too", n.kind, id)
		}
	}
}

// Find returns the index of an id or a name, or -1 after recording a fault at path.
func (n *Names) Find(path, id string) int {
	i := n.lookUp(path, id)
	if i < 0 && n.named[id] == nil {
		n.miss(path, id)
	}
	return i
}

// Match is [Names.Find] for a rule, which may name a VM that does not run now.
func (n *Names) Match(path, id string) int {
	i := n.lookUp(path, id)
	switch {
	case i >= 0 || n.named[id] != nil:
		return i
	case n.stopped[id] || n.Gone != nil && n.Gone(id):
	case n.Gone != nil && suggest.Nearest(id, n.known) == "":
		n.Unmatched = append(n.Unmatched, fmt.Sprintf("%s: there is no %s %q, and none was seen before", n.doc.Where(path), n.kind, id))
	default:
		n.miss(path, id)
		return -1
	}
	n.absent++
	return -1
}

func (n *Names) lookUp(path, id string) int {
	if i, ok := n.index[id]; ok {
		return i
	}
	switch named := n.named[id]; len(named) {
	case 0:
	case 1:
		return named[0]
	default:
		n.doc.Errorf(path, "%s and %s are both named %q, so give the id", n.known[named[0]], n.known[named[1]], id)
	}
	return -1
}

func (n *Names) miss(path, id string) {
	if n.missed++; n.stopped[id] {
		n.doc.Errorf(path, "the %s %q is stopped", n.kind, id)
	} else if n.missed <= maxHints {
		n.doc.Errorf(path, "there is no %s %q%s", n.kind, id, hint(id, n.known))
	} else {
		n.doc.Errorf(path, "there is no %s %q", n.kind, id)
	}
}

func hint(word string, known []string) string {
	if nearest := suggest.Nearest(word, known); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// Select returns the VMs of a snapshot that a list names, or that have some labels.
func (n *Names) Select(path string, selection yamlfile.Selection, s *cluster.Snapshot) (found []int) {
	if selection.Labels == nil {
		return n.FindAll(path, selection.IDs)
	}
	wanted := cluster.Labels(selection.Labels)
	for i := range s.VMs {
		if s.VMs[i].Labels.Match(wanted) {
			found = append(found, i)
		}
	}
	switch labels := strings.Join(wanted.Pairs(), ", "); {
	case found != nil:
		n.Selected = append(n.Selected, labels)
		return found
	case n.Gone == nil:
		n.doc.Errorf(path, "no %s has the labels %s", n.kind, labels)
	case !n.Gone(labels):
		n.Unmatched = append(n.Unmatched, fmt.Sprintf("%s: no %s has the labels %s, and none was seen before", n.doc.Where(path), n.kind, labels))
	}
	n.absent++
	return found
}

// FindAll returns the indices of the list at path, without those unknown or
// repeated, which are faults.
func (n *Names) FindAll(path string, ids []string) (found []int) {
	seen := make(map[int]bool, len(ids))
	for i, name := range ids {
		members, isGroup := n.Groups[name]
		if !isGroup {
			members = []string{name}
		}
		for _, id := range members {
			switch index := n.Match(Item(path, i), id); {
			case seen[index]:
				n.doc.Errorf(Item(path, i), "the %s %q is named twice", n.kind, id)
			case index >= 0:
				found, seen[index] = append(found, index), true
			}
		}
	}
	return found
}

// Item returns the path of an item of a list.
func Item(list string, i int) string { return fmt.Sprintf("%s.%d", list, i) }
