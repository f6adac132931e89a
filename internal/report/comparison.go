package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Comparison is one scenario under several policies. The first is the baseline.
type Comparison struct {
	Runs []Run `json:"runs"`
}

// Table shows a row for each policy, with the figures that apply to any of them.
func (c Comparison) Table() Table {
	t := Table{Header: []string{"Policy"}}
	if len(c.Runs) > 1 {
		_, t.Title = c.lead()
	} else {
		t.Title, _, _ = strings.Cut(c.Runs[0].Table().Title, "\n")
	}
	var all [][]measure
	for _, r := range c.Runs {
		all = append(all, measures(r))
		t.Rows = append(t.Rows, []string{r.Policy})
		if first := c.Runs[0]; !r.Interrupted && !first.Interrupted && math.Abs(r.Duration-first.Duration) > 0.01*first.Duration {
			t.Notes = append(t.Notes, r.Policy+" ran for "+Span(r.Duration)+" and "+first.Policy+" for "+Span(first.Duration)+"; set a duration to compare equal spans.")
		}
		if r.Interrupted {
			t.Notes = append(t.Notes, r.interruption())
		}
	}
	for i, m := range all[0] {
		if m.column != "" && slices.ContainsFunc(all, func(run []measure) bool { return run[i].applies }) {
			t.addFigures(m.column, func(run int) string { return all[run][i].text })
		}
		if i == 0 && len(c.Runs) > 1 {
			t.addFigures("Saving", c.savingText)
		}
	}
	if first := c.Runs[0]; !first.Interrupted {
		t.Notes = append(t.Notes, "The floor, all demand packed without waste on the most efficient hosts, is "+Figure(first.FloorKWh)+" kWh.")
	}
	if len(c.Runs) > 1 {
		t.Notes = append(t.Notes, "Saving is energy against "+c.Runs[0].Policy+". Overload is of powered host time, unserved of CPU work.")
	}
	return t
}

// lead returns the run that uses the least energy or is best balanced, and that answer in words.
func (c Comparison) lead() (Run, string) {
	i := 0
	for j, r := range c.Runs {
		if !r.Interrupted && (c.Runs[i].Interrupted || r.EnergyKWh < c.Runs[i].EnergyKWh) {
			i = j
		}
	}
	lead, against := c.Runs[i], ""
	if saving := c.savingText(i); saving != "-" {
		against = fmt.Sprintf(" (%s less than %s)", saving, c.Runs[0].Policy)
	}
	if slices.ContainsFunc(c.Runs, func(r Run) bool { return r.Interrupted }) {
		return lead, "The comparison was interrupted, so its runs cover different spans."
	}
	if lead.Imbalance != nil {
		lead = slices.MinFunc(c.Runs, func(a, b Run) int { return cmp.Compare(*a.Imbalance, *b.Imbalance) })
		return lead, fmt.Sprintf("%s keeps the hosts most even, with an imbalance of %s in %s, and %s.", lead.Policy, Figure(*lead.Imbalance), numberOf(lead.Migrations, "move"), lead.service())
	}
	return lead, fmt.Sprintf("%s uses the least energy, %s kWh%s, and %s.", lead.Policy, Figure(lead.EnergyKWh), against, lead.service())
}

func (t *Table) addFigures(header string, cell func(row int) string) {
	t.Figures = append(t.Figures, len(t.Header))
	t.Header = append(t.Header, header)
	for i := range t.Rows {
		t.Rows[i] = append(t.Rows[i], cell(i))
	}
}

// saving returns the share of the first run's energy that run i saves, or NaN if the
// two cannot be compared.
func (c Comparison) saving(i int) float64 {
	base, run := c.Runs[0], c.Runs[i]
	if base.EnergyKWh == 0 || base.Interrupted || run.Interrupted {
		return math.NaN()
	}
	return 1 - run.EnergyKWh/base.EnergyKWh
}

func (c Comparison) savingText(i int) string {
	if share := c.saving(i); !math.IsNaN(share) && i > 0 {
		return Percent(share)
	}
	return "-"
}
