package report

import (
	"io"
	"iter"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/place"
)

func (p Placement) summary() any {
	return struct {
		Version int    `json:"version"`
		Policy  string `json:"policy"`
		place.Metrics
		Gap         float64 `json:"gap"`
		Interrupted bool    `json:"interrupted,omitempty"`
	}{summaryVersion, p.Policy, p.Metrics, p.Gap(), p.Interrupted}
}

// placed yields the id of each placed request, and its host's.
func (p Placement) placed(yield func(id, host string) bool) {
	for i, h := range p.Hosts {
		if h != cluster.NoHost && !yield(p.Problem.Requests[i].ID, p.Problem.Hosts[h].ID) {
			return
		}
	}
}

func (p Placement) unplaced(yield func(id, reason string) bool) {
	for _, u := range p.Unplaced {
		if !yield(p.Problem.Requests[u.Request].ID, u.Reason(p.Clock.Format)) {
			return
		}
	}
}

func (p Placement) stream(s *jsonStream) {
	type entry struct {
		ID     string `json:"id"`
		Host   string `json:"host,omitempty"`
		Reason string `json:"reason,omitempty"`
	}
	s.open(p.summary(), "placed")
	for id, host := range p.placed {
		s.item(entry{ID: id, Host: host})
	}
	s.text("\n  ],\n  \"unplaced\": [")
	for id, reason := range p.unplaced {
		s.item(entry{ID: id, Reason: reason})
	}
	s.text("\n  ]\n}")
}

var placementFiles = files[Placement]{
	{"placed.csv", func(p Placement, w io.Writer) error { return writePairs(w, "host", p.placed) }},
	{"unplaced.csv", func(p Placement, w io.Writer) error { return writePairs(w, "reason", p.unplaced) }},
	{summaryFile, func(p Placement, w io.Writer) error { return JSON(w, p.summary()) }},
}

func writePairs(out io.Writer, column string, rows iter.Seq2[string, string]) error {
	w := table.NewWriter(out, "id", column)
	for id, cell := range rows {
		row{w}.text(id, cell)
		w.EndRow()
	}
	return w.Flush()
}
