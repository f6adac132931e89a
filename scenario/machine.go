package scenario

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
)

const (
	maxHosts = 1_000_000
	maxVMs   = 5_000_000
	// Every id repeats its type's name, so the name's length multiplies.
	maxName = 100
)

func (m *kind) count() int {
	if m.Count == nil {
		return 1
	}
	return *m.Count
}

func (m *kind) id(i int) string { return m.Name + "-" + strconv.Itoa(i) }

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
func (l *loader) checkMachine(m *kind, keys *form.Machine, i int, c *census) string {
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
	l.require(*keys.CPU > 0, path+".cpu", aboveZero)
	keys.Speed = cmp.Or(keys.Speed, new(float64(cluster.DefaultSpeed)))
	l.require(*keys.Speed > 0, path+".speed", aboveZero)
	return path
}
