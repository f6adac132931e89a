package scenario

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/cluster"
)

const (
	maxHosts = 1_000_000
	maxVMs   = 5_000_000
	// Every id repeats its type's name, so the name's length multiplies.
	maxName = 100
)

func (m *machine) count() int {
	if m.Count == nil {
		return 1
	}
	return *m.Count
}

func (m *machine) id(i int) string { return m.Name + "-" + strconv.Itoa(i) }

func (m *machine) size() cluster.Resources {
	return cluster.Resources{
		cluster.CPU: int64(m.CPU), cluster.Memory: int64(m.Memory),
		cluster.Storage: int64(m.Storage), cluster.Bandwidth: int64(m.Bandwidth),
	}
}

// A census checks the types of one list against each other, and counts their machines.
type census struct {
	list         string
	limit, total int
	names        map[string]bool
}

func newCensus(list string, limit int) *census {
	return &census{list: list, limit: limit, names: map[string]bool{}}
}

// checkMachine checks type i of a list, and returns its path.
func (l *loader) checkMachine(m *machine, i int, c *census) string {
	path := fmt.Sprintf("%s.%d", c.list, i)
	l.require(strings.TrimSpace(m.Name) != "" && len(m.Name) <= maxName, path+".name", "a name needs from 1 to %d bytes", maxName)
	l.require(!c.names[m.Name], path+".name", "the name %q is used twice", m.Name)
	c.names[m.Name] = true
	switch count := m.count(); {
	case count < 0:
		l.doc.Errorf(path+".count", "it cannot be negative")
	case count > c.limit-c.total:
		l.doc.Errorf(path+".count", "this takes the scenario past the limit of %d %s", c.limit, c.list)
	default:
		c.total += count
	}
	l.require(m.CPU > 0, path+".cpu", aboveZero)
	l.require(m.Speed > 0, path+".speed", aboveZero)
	if m.CPU > 0 && m.Speed > 0 {
		// The model has the last word on sizes; asking now gives its answer a line.
		probe := cluster.Snapshot{Hosts: []cluster.Host{{ID: "type", Size: m.size(), Speed: m.Speed}}}
		if err := probe.Validate(); err != nil {
			l.doc.Errorf(path, "%w", errors.Unwrap(err))
		}
	}
	return path
}
