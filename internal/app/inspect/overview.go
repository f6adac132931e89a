package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/internal/report"
)

// mostLinks is how many hosts and VMs of one finding are listed.
const mostLinks = 8

func (c *Cluster) findings(all []cluster.Finding) []report.Finding {
	named := []report.Finding{}
	for _, f := range all {
		f.Hosts, f.VMs = first(f.Hosts, mostLinks), first(f.VMs, mostLinks)
		named = append(named, report.NewFinding(c.Snapshot, f))
	}
	return named
}

// Spare says whether the cluster would survive the failures that it should.
type Spare struct {
	// Verdict is "holds", "lost", or "unknown" while a part of the cluster is.
	Verdict string `json:"verdict"`
	// Rule is what was asked, and Required says that the cluster has that rule.
	Rule     string `json:"rule"`
	Required bool   `json:"required"`
	Text     string `json:"text"`
}

func spareOf(s *watch.Sight) Spare {
	var losses []string
	for _, spare := range s.Asked() {
		if what := cmp.Or(spare.Across, "host"); spare.Count == 1 {
			losses = append(losses, "any one "+what)
		} else {
			losses = append(losses, fmt.Sprintf("any %d %ss", spare.Count, what))
		}
	}
	out := Spare{Verdict: "holds", Rule: "the loss of " + strings.Join(losses, ", or of "), Required: len(s.Spares) > 0}
	doubted := slices.IndexFunc(s.Hosts, func(h cluster.Host) bool { return h.Doubt() != "" })
	switch out.Text = "every VM could restart after " + out.Rule; {
	case len(s.Unsurvivable) > 1:
		out.Verdict, out.Text = "lost", fmt.Sprintf("%s; and %d more such failures", s.Unsurvivable[0].Text, len(s.Unsurvivable)-1)
	case len(s.Unsurvivable) == 1:
		out.Verdict, out.Text = "lost", s.Unsurvivable[0].Text
	case doubted >= 0:
		out.Verdict, out.Text = "unknown", s.Hosts[doubted].ID+" "+s.Hosts[doubted].Doubt()
	}
	return out
}

// Totals sums some hosts up. Its load is that of those which are awake.
type Totals struct {
	Hosts int `json:"hosts"`
	Awake int `json:"awake"`
	VMs   int `json:"vms"`
	Load
}

func (c *Cluster) count(t *Totals, host int) {
	if t.Hosts, t.VMs = t.Hosts+1, t.VMs+c.hosts[host].VMs; c.Hosts[host].State.Awake() {
		t.Awake++
		t.add(c.hosts[host].Load)
	}
}

// Standing is how a cluster is doing.
type Standing struct {
	// Findings are faults, and Notes are not.
	Findings []report.Finding `json:"findings"`
	Notes    []report.Finding `json:"notes"`
	Spare    Spare            `json:"spare"`
	Totals   Totals           `json:"totals"`
}

// Standing sums the whole cluster up.
func (c *Cluster) Standing() Standing {
	notes := slices.DeleteFunc(slices.Clone(c.Findings), func(f cluster.Finding) bool { return f.Kind != cluster.Note })
	s := Standing{Findings: c.findings(c.Faults()), Notes: c.findings(notes), Spare: spareOf(c.Sight)}
	for host := range c.hosts {
		c.count(&s.Totals, host)
	}
	return s
}

// Rack is the hosts with the same labels "cluster", or else "site", and "rack".
type Rack struct {
	Cluster string `json:"cluster"`
	Rack    string `json:"rack"`
	Totals  Totals `json:"totals"`
	Hosts   []Host `json:"hosts"`
}

// Overview is the cluster at a glance.
type Overview struct {
	Standing
	// Warnings lists what the source left out or in doubt.
	Warnings []string `json:"warnings"`
	Racks    []Rack   `json:"racks"`
}

// Overview returns every host, by cluster and rack.
func (c *Cluster) Overview() Overview {
	o, places := Overview{Standing: c.Standing(), Warnings: some(c.Warnings), Racks: []Rack{}}, map[[2]string]int{}
	for i, h := range c.hosts {
		n, met := places[[2]string{h.Cluster, h.Rack}]
		if !met {
			n, o.Racks = len(o.Racks), append(o.Racks, Rack{Cluster: h.Cluster, Rack: h.Rack})
			places[[2]string{h.Cluster, h.Rack}] = n
		}
		o.Racks[n].Hosts = append(o.Racks[n].Hosts, h)
		c.count(&o.Racks[n].Totals, i)
	}
	slices.SortFunc(o.Racks, func(a, b Rack) int { return cmp.Or(byName(a.Cluster, b.Cluster), byName(a.Rack, b.Rack)) })
	for _, r := range o.Racks {
		slices.SortFunc(r.Hosts, func(a, b Host) int { return byName(a.ID, b.ID) })
	}
	return o
}
