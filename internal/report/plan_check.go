package report

import (
	"fmt"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/snapshot"
)

// Check is what is wrong with a cluster, or with a plan and the cluster that it leaves.
type Check struct {
	Version  int       `json:"version"`
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
	// Notes are worth knowing, and no fault.
	Notes []string `json:"notes"`
	gpuSummary
	lead string
}

// Finding is something that an operator should know, with the ids of what it concerns.
type Finding struct {
	Kind  string   `json:"kind"`
	Text  string   `json:"text"`
	Hosts []string `json:"hosts"`
	VMs   []string `json:"vms"`
}

// NewFinding names the hosts and VMs of a finding in s.
func NewFinding(s *cluster.Snapshot, f cluster.Finding) Finding {
	vms := make([]string, len(f.VMs))
	for i, vm := range f.VMs {
		vms[i] = s.VMs[vm].ID
	}
	return Finding{string(f.Kind), f.Text, hostIDs(s, f.Hosts), vms}
}

// NewCheck checks s or, if p is not nil, the steps of p and the cluster after them.
func NewCheck(s *cluster.Snapshot, p *snapshot.Plan) Check {
	c := Check{Version: 1, Findings: []Finding{}, Notes: []string{}, lead: "The cluster has"}
	if p != nil {
		drained := p.Drained(s)
		after, err := cluster.Apply(drained, p.Plan)
		if err == nil {
			err = cluster.CheckOrder(drained, p.Plan)
		}
		if err != nil {
			c.lead = "The plan is not safe. With the cluster as it is now, that makes"
			c.add(s, cluster.Finding{Kind: "unsafe-plan", Text: err.Error()})
		} else {
			s, c.lead = after, "Each step of the plan is safe. After it the cluster has"
		}
	}
	for _, f := range cluster.Findings(s) {
		c.add(s, f)
	}
	c.noteFailures(*s)
	c.gpuSummary = summariseGPUs(cluster.NewLedger(s).GPUUse())
	c.OK = len(c.Findings) == 0
	return c
}

func (c *Check) add(s *cluster.Snapshot, f cluster.Finding) {
	if f.Kind == cluster.Note {
		c.Notes = append(c.Notes, f.Text)
		return
	}
	c.Findings = append(c.Findings, NewFinding(s, f))
}

// noteFailures tells of the failures that would not be survived, where no rule
// makes them faults.
func (c *Check) noteFailures(s cluster.Snapshot) {
	if len(s.Spares) > 0 || len(s.Hosts) == 1 {
		return
	}
	s.Spares = cluster.SpareHosts(1)
	for _, f := range cluster.Findings(&s) {
		if f.Kind == cluster.UnsurvivableFailure {
			c.Notes = append(c.Notes, f.Text+" (a finding with --spare-hosts 1)")
		}
	}
}

// Table leads with the number of findings, and has a row for each.
func (c Check) Table() Table {
	t := Table{Title: c.lead + " no findings."}
	if !c.OK {
		t.Title = fmt.Sprintf("%s %s.", c.lead, NumberOf(len(c.Findings), "finding"))
	}
	for _, f := range c.Findings {
		t.Rows = append(t.Rows, []string{f.Kind, f.Text})
	}
	for _, note := range c.Notes {
		t.Notes = append(t.Notes, "note: "+note)
	}
	t.noteGPUs("In all", c.Use)
	return t
}
