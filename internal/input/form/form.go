// Package form holds the keys that several kinds of file share, and turns them
// into the model: hosts, VMs, overcommit, migration and rules. Faults are recorded in
// the document, under the path that the caller gives.
package form

import (
	"cmp"
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

type curve struct {
	Points []yamlfile.Watts `yaml:"curve,shorthand"`
	Idle   *yamlfile.Watts  `yaml:"idle"`
	Full   *yamlfile.Watts  `yaml:"full"`
}

type transition struct {
	Time  yamlfile.Duration `yaml:"time,shorthand"`
	Watts *yamlfile.Watts   `yaml:"watts"`
}

// check records what is wrong with the curve at path, and returns warnings about it.
func (c *curve) check(doc *yamlfile.Document, path string) (doubts []string) {
	switch {
	case c == nil:
	case c.Points == nil && (c.Idle == nil || c.Full == nil):
		doc.Errorf(path, "give both idle and full, or a list of watts")
	case c.Points != nil && (c.Idle != nil || c.Full != nil):
		doc.Errorf(path, "give either a curve, or idle and full")
	case c.Points != nil && len(c.Points) < 2:
		doc.Errorf(path, "a curve needs the watts at no load and at full load, at least")
	case c.watts()[0] > c.watts()[len(c.watts())-1]:
		doc.Errorf(path, "it draws less at full load than when idle: a curve goes from idle to full load")
	case !slices.IsSorted(c.watts()):
		return []string{doc.Where(path) + ": the watts fall as the load rises; a curve goes from idle to full load"}
	}
	return nil
}

func (c *curve) watts() (points []float64) {
	if c.Idle != nil && c.Full != nil {
		return []float64{float64(*c.Idle), float64(*c.Full)}
	}
	for _, watts := range c.Points {
		points = append(points, float64(watts))
	}
	return points
}

// orIdle returns the transition, which draws idle watts unless it states its own.
func (t transition) orIdle(idle float64) cluster.Transition {
	out := cluster.Transition{Time: time.Duration(t.Time)}
	if t.Time > 0 {
		out.Watts = idle
	}
	Assign(&out.Watts, t.Watts)
	return out
}

// Overcommit is the key "overcommit".
type Overcommit struct {
	CPU     yamlfile.Ratio `yaml:"cpu"`
	Memory  yamlfile.Ratio `yaml:"memory"`
	CPUUsed yamlfile.Ratio `yaml:"cpu_used"`
}

// Model returns the ratios.
func (o Overcommit) Model() cluster.Overcommit {
	return cluster.Overcommit{CPU: float64(o.CPU), Memory: float64(o.Memory), CPUUsed: float64(o.CPUUsed)}
}

// Migration is the key "migration".
type Migration struct {
	Kind       string          `yaml:"model,shorthand" enum:"live,instant,restart"`
	LinkShare  *yamlfile.Share `yaml:"link_share"`
	Slowdown   *yamlfile.Share `yaml:"slowdown"`
	Contend    *bool           `yaml:"contend"`
	Parallel   *int            `yaml:"parallel"`
	HoldSource *bool           `yaml:"hold_source"`
}

// Model returns live migration with the given keys changed, or moves that take no time.
func (given Migration) Model(doc *yamlfile.Document, path string) cluster.Migration {
	if move := map[string]string{"instant": "an instant move", "restart": "a restart"}[given.Kind]; move != "" {
		if given != (Migration{Kind: given.Kind}) {
			doc.Errorf(path, "%s takes no other settings", move)
		}
		return cluster.Migration{Restart: given.Kind == "restart"}
	}
	m := cluster.LiveMigration()
	Assign(&m.LinkShare, given.LinkShare)
	Assign(&m.Slowdown, given.Slowdown)
	Assign(&m.Parallel, given.Parallel)
	if m.Parallel < 0 {
		doc.Errorf(path+".parallel", "it cannot be negative; 0 means any number")
	}
	m.Contend = *cmp.Or(given.Contend, &m.Contend)
	m.HoldSource = *cmp.Or(given.HoldSource, &m.HoldSource)
	return m
}

// Assign stores an optional key's value, if the file gave one.
func Assign[T, U ~int | ~int64 | ~float64](to *T, from *U) {
	if from != nil {
		*to = T(*from)
	}
}
