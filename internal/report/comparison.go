package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/schedule"
)

// Comparison is one scenario under several policies. The first is the baseline.
type Comparison struct {
	Runs []Run `json:"runs"`
	// Varied is the kind of the policies, unless that is consolidation: placement, jobs or admission.
	Varied string `json:"varied,omitempty"`
	// Goal is that of the jobs.
	Goal schedule.Goal `json:"-"`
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
		all = append(all, append(measures(r), violations(r)...))
		t.Rows = append(t.Rows, []string{r.Policy})
		if first := c.Runs[0]; !r.Interrupted && !first.Interrupted && math.Abs(r.Duration-first.Duration) > 0.01*first.Duration {
			t.Notes = append(t.Notes, r.Policy+" ran for "+Span(r.Duration)+" and "+first.Policy+" for "+Span(first.Duration)+"; set a duration to compare equal spans.")
		}
		if r.Interrupted {
			t.Notes = append(t.Notes, r.interruption())
		}
	}
	for i, m := range all[0] {
		if m.column == "SLATAH" {
			t.Keys, t.Below = 1, len(t.Header)
		}
		if m.column != "" && slices.ContainsFunc(all, func(run []measure) bool { return run[i].applies }) {
			t.addFigures(m.column, func(run int) string { return all[run][i].text })
		}
		if i == 0 && len(c.Runs) > 1 {
			t.addFigures("Saving", c.savingText)
		}
	}
	t.Notes = append(t.Notes, c.unfair()...)
	if first := c.Runs[0]; !first.Interrupted {
		t.Notes = append(t.Notes, "The floor, all demand packed without waste on the most efficient hosts, is "+Figure(first.FloorKWh)+" kWh.")
	}
	if len(c.Runs) > 1 {
		t.Notes = append(t.Notes, "Saving is energy against "+c.Runs[0].Policy+". Overload is of powered host time, unserved of CPU work.")
	}
	return t
}

// lead returns the run that uses the least energy or is best balanced, of those that
// do the most work, and that answer in words.
func (c Comparison) lead() (Run, string) {
	if slices.ContainsFunc(c.Runs, func(r Run) bool { return r.Interrupted }) {
		whole := slices.IndexFunc(c.Runs, func(r Run) bool { return !r.Interrupted })
		return c.Runs[max(whole, 0)], "The comparison was interrupted, so its runs cover different spans."
	}
	if c.Varied == "jobs" || c.Varied == "admission" {
		return c.leadByAim()
	}
	var all []standing
	for _, r := range c.Runs {
		all = append(all, r.standing(*cmp.Or(r.Imbalance, &r.EnergyKWh)))
	}
	i, cheapest := fairest(all)
	lead, other := c.Runs[i], c.Runs[cheapest]
	cost, claim, but := Figure(lead.EnergyKWh)+" kWh", "uses the least energy", "takes less"
	if lead.Imbalance != nil {
		cost, claim, but = "with an imbalance of "+Figure(*lead.Imbalance)+" in "+NumberOf(lead.Migrations, "move"), "keeps the hosts most even", "is more even"
	} else if all[i].cheaper(all[0]) {
		cost += fmt.Sprintf(" (%s less than %s)", c.savingText(i), c.Runs[0].Policy)
	}
	switch {
	case lead.Imbalance == nil && lead.EnergyKWh == 0 && tied(all, i):
		return lead, fmt.Sprintf("The hosts draw no power, so there is no energy to compare. %s %s.", lead.Policy, lead.service())
	case i != cheapest:
		return lead, fmt.Sprintf("%s does best of those that do the most work, %s, and %s. %s %s, but %s.", lead.Policy, cost, lead.service(), other.Policy, but, other.service())
	case tied(all, i) && lead.Imbalance == nil:
		claim = "ties for the least energy"
	case tied(all, i):
		claim = "ties for the most even hosts"
	}
	return lead, fmt.Sprintf("%s %s, %s, and %s.", lead.Policy, claim, cost, lead.service())
}

// aim returns what a policy for jobs or admission wants low, and that in words.
func (c Comparison) aim(r Run) (s standing, name, text string) {
	switch {
	case c.Varied == "admission":
		return standing{cost: -r.Revenue}, "highest revenue", Figure(r.Revenue)
	case c.Goal == schedule.Deadlines:
		return standing{cost: float64(r.DeadlinesMissed)}, "fewest missed deadlines", Count(r.DeadlinesMissed)
	case r.Shifting == nil:
		return r.standing(r.MeanSlowdown), "lowest mean slowdown", slowdown(r.MeanSlowdown)
	}
	s = r.standing(r.Shifting.Jobs)
	if s.undone += float64(r.DeadlinesMissed); c.Goal == schedule.Cost {
		return s, "lowest cost of jobs", Figure(s.cost)
	}
	return s, "least carbon of jobs", Figure(s.cost) + " kg"
}

func (c Comparison) leadByAim() (Run, string) {
	var all []standing
	for _, r := range c.Runs {
		s, _, _ := c.aim(r)
		all = append(all, s)
	}
	i, cheapest := fairest(all)
	lead, claim := c.Runs[i], "has the"
	_, name, text := c.aim(lead)
	if i != cheapest {
		name += " of those that do the most work"
	} else if tied(all, i) {
		claim = "ties for the"
	}
	return lead, fmt.Sprintf("%s %s %s, %s, and %s.", lead.Policy, claim, name, text, lead.service())
}

// unfair notes each saving that comes with less work than the first run does.
func (c Comparison) unfair() (notes []string) {
	for i, r := range c.Runs {
		if fair, _ := fairest([]standing{c.Runs[0].standing(1), r.standing(0)}); fair == 0 && c.saving(i) > 0 {
			notes = append(notes, r.Policy+" does less work than "+c.Runs[0].Policy+", so its saving is no fair one.")
		}
	}
	return notes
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
