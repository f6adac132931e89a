package form

import (
	"fmt"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// maxHints bounds the searches for a similar id, each of which reads every id.
const maxHints = 20

// Names finds hosts or VMs by id, and records the ids that it cannot find.
type Names struct {
	doc            *yamlfile.Document
	kind           string
	ids            []string
	index          map[string]int
	missed, absent int

	// Groups, if set, holds names that each stand for several ids in a list.
	Groups map[string][]string
	// Absent, if set, is told of what a list names or selects in vain, which is then no fault.
	Absent func(path, what string)
}

// Hosts returns the names of a snapshot's hosts.
func Hosts(doc *yamlfile.Document, s *cluster.Snapshot) *Names {
	return newNames(doc, "host", len(s.Hosts), func(i int) string { return s.Hosts[i].ID })
}

// VMs returns the names of a snapshot's VMs.
func VMs(doc *yamlfile.Document, s *cluster.Snapshot) *Names {
	return newNames(doc, "VM", len(s.VMs), func(i int) string { return s.VMs[i].ID })
}

func newNames(doc *yamlfile.Document, kind string, count int, id func(int) string) *Names {
	n := &Names{doc: doc, kind: kind, ids: make([]string, count), index: make(map[string]int, count)}
	for i := count - 1; i >= 0; i-- {
		n.ids[i], n.index[id(i)] = id(i), i
	}
	return n
}

// CheckUnique records each id in the list at path that an earlier item has.
func (n *Names) CheckUnique(path string) {
	for i, id := range n.ids {
		if n.index[id] != i {
			n.doc.Errorf(Item(path, i)+".id", "an earlier %s has the id %q too", n.kind, id)
		}
	}
}

// Find returns the index of an id, or -1 after recording a fault at path.
func (n *Names) Find(path, id string) int {
	if i, ok := n.index[id]; ok {
		return i
	}
	if n.Absent != nil {
		n.absent++
		n.Absent(path, fmt.Sprintf("%s %q", n.kind, id))
	} else if n.missed++; n.missed <= maxHints {
		n.doc.Errorf(path, "there is no %s %q%s", n.kind, id, hint(id, n.ids))
	} else {
		n.doc.Errorf(path, "there is no %s %q", n.kind, id)
	}
	return -1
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
	if labels := strings.Join(wanted.Pairs(), ", "); found == nil && n.Absent != nil {
		n.absent++
		n.Absent(path, n.kind+" with the labels "+labels)
	} else if found == nil {
		n.doc.Errorf(path, "no %s has the labels %s", n.kind, labels)
	}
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
			switch index := n.Find(Item(path, i), id); {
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
