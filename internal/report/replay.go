package report

import (
	"fmt"
	"slices"
	"strconv"
)

const secondsPerYear = 365 * 24 * 3600

// Replay is a cluster's own history under several policies. The first is none.
type Replay struct {
	// Price is that of a kWh, in any currency.
	Price       float64     `json:"price"`
	Runs        []ReplayRun `json:"runs"`
	Assumptions []string    `json:"assumptions"`
	comparison  Comparison
}

// ReplayRun is a run and what it saved against none.
type ReplayRun struct {
	Run
	SavedKWh   float64 `json:"saved_kwh"`
	SavedMoney float64 `json:"saved_money"`
}

// NewReplay works out the savings of runs against the first.
func NewReplay(runs []Run, price float64, assumptions []string) Replay {
	r := Replay{Price: price, Assumptions: assumptions, comparison: Comparison{Runs: runs}}
	for _, run := range runs {
		var saved float64
		if !run.Interrupted && !runs[0].Interrupted {
			saved = runs[0].EnergyKWh - run.EnergyKWh
		}
		r.Runs = append(r.Runs, ReplayRun{run, saved, saved * price})
	}
	return r
}

// Files returns the runs as a [Comparison] does.
func (r Replay) Files(seed uint64) Saved { return r.comparison.Files(seed) }

func money(amount float64) string { return strconv.FormatFloat(amount, 'f', 2, 64) }

// Table leads with what the second policy would have saved.
func (r Replay) Table() Table {
	none := r.Runs[0]
	t := Table{
		Title:   fmt.Sprintf("Left alone for %s, the cluster takes %s kWh.", Span(none.Duration), Figure(none.EnergyKWh)),
		Header:  []string{"Policy", "kWh", "Saved kWh", "Money", "A year", "Hosts on", "Moves", "Overload", "Unserved"},
		Figures: []int{1, 2, 3, 4, 5, 6, 7, 8},
		Notes: append([]string{
			fmt.Sprintf("Money is at %g a kWh (--energy-price). The floor, all demand packed without waste, is %s kWh.", r.Price, Figure(none.FloorKWh)),
		}, r.Assumptions...),
	}
	if first := r.Runs[min(1, len(r.Runs)-1)]; first.Imbalance != nil {
		t.Title = fmt.Sprintf("Left alone for %s, the cluster has an imbalance of %s. Under %s it would have been %s.", Span(none.Duration), Figure(*none.Imbalance), first.Policy, Figure(*first.Imbalance))
	} else if first.SavedKWh > 0 {
		t.Title += fmt.Sprintf(" %s would have saved %s of that.", first.Policy, Percent(first.SavedKWh/none.EnergyKWh))
	} else if len(r.Runs) > 1 && !first.Interrupted {
		t.Title += fmt.Sprintf(" %s would have saved nothing.", first.Policy)
	}
	for _, run := range r.Runs[:min(2, len(r.Runs))] {
		if run.UnservedShare > 0 || len(run.undone()) > 0 {
			t.Title += " " + run.Policy + " " + run.service() + "."
		}
	}
	t.Notes = append(t.Notes, r.comparison.unfair()...)
	for _, run := range r.Runs {
		t.Rows = append(t.Rows, []string{
			run.Policy, Figure(run.EnergyKWh), Figure(run.SavedKWh), money(run.SavedMoney), money(run.SavedMoney * secondsPerYear / max(run.Duration, 1)),
			Figure(run.MeanHostsOn), Count(run.Migrations), Percent(run.OverloadShare), Percent(run.UnservedShare),
		})
		if run.Interrupted {
			t.Notes = append(t.Notes, run.interruption())
		}
	}
	for i, kind := range shortfalls(&none.Result) {
		if slices.ContainsFunc(r.Runs, func(run ReplayRun) bool { return shortfalls(&run.Result)[i].count > 0 }) {
			t.addFigures(kind.label(), func(row int) string { return Count(shortfalls(&r.Runs[row].Result)[i].count) })
		}
	}
	return t
}
