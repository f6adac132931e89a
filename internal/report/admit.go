package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/trace"
)

// shownRefusals is how many refusals the table explains.
const shownRefusals = 5

// Admission is one policy's answer to a file of requests.
type Admission struct {
	admit.Result
	Policy      string
	Problem     *admit.Problem
	File        *trace.RequestFile
	Interrupted bool
}

func (a Admission) accepted() int { return len(a.Slots) - len(a.Refusals) }

// reason words a refusal in the file's own terms.
func (a Admission) reason(f admit.Refusal) string {
	if !a.File.Shares {
		return f.Reason(a.File.Clock.Format)
	}
	if f.Cause == admit.TooLarge {
		share := float64(a.Problem.Requests[f.Request].Size[cluster.CPU]) / float64(trace.WholeMachine)
		return "larger than any host: it needs a share of " + strconv.FormatFloat(share, 'f', -1, 64) + " and a machine has 1"
	}
	return strings.Replace(f.Reason(a.File.Clock.Format), "cpu is full", "capacity is full", 1)
}

// weight writes a sum of weights in full, since answers differ in the last digits.
func weight(x float64) string {
	if x < 1 {
		return strconv.FormatFloat(x, 'g', 6, 64)
	}
	return humanize.Commaf(math.Round(x*1000) / 1000)
}

// Table gives the answer, how good it is, and the first refusals.
func (a Admission) Table() Table {
	t := Table{Title: fmt.Sprintf("%s accepts %s of %s requests, with a weight of %s.\n",
		a.Policy, Count(a.accepted()), Count(len(a.Slots)), weight(a.Weight))}
	if a.Optimal {
		t.Title += "No answer is better."
	} else {
		t.Title += fmt.Sprintf("No answer exceeds %s, so the gap is at most %s.", weight(a.Bound), Percent(a.Gap()))
	}
	if a.Opened > 0 {
		t.Title += fmt.Sprintf("\nMachines opened, to take all that fit on one: %s.", Count(a.Opened))
	}
	for _, f := range a.Refusals[:min(len(a.Refusals), shownRefusals)] {
		request := &a.Problem.Requests[f.Request]
		t.Header, t.Figures = []string{"Refused", "Weight", "Reason"}, []int{1}
		t.Rows = append(t.Rows, []string{request.ID, weight(request.Weight), a.reason(f)})
	}
	if more := len(a.Refusals) - shownRefusals; more > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("Not shown: %s more.", Count(more)))
	}
	t.Notes = append(t.Notes, "--out FOLDER or --json gives each request's host and start, or its reason.")
	return t
}

// admissionsTable sets several policies' answers side by side.
func admissionsTable(runs []Admission) Table {
	best, bound := runs[0], math.Inf(1)
	for _, a := range runs {
		if bound = min(bound, a.Bound); a.Weight > best.Weight {
			best = a
		}
	}
	t := Table{
		Title:  fmt.Sprintf("%s earns the most, %s. No answer exceeds %s.", best.Policy, weight(best.Weight), weight(bound)),
		Header: []string{"Policy", "Weight", "Gap", "Accepted", "Refused"}, Figures: []int{1, 2, 3, 4},
	}
	for _, a := range runs {
		a.Bound = bound
		t.Rows = append(t.Rows, []string{a.Policy, weight(a.Weight), Percent(a.Gap()), Count(a.accepted()), Count(len(a.Refusals))})
	}
	return t
}
