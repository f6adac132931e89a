package report

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/cluster"
	calendars "github.com/tonnage/tonnage/internal/booking"
	"github.com/tonnage/tonnage/internal/report/page"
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
	if f.Cause == admit.TooLarge && f.Why.What == cluster.CPU.String() {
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
	t.noteMore(len(a.Refusals), "request's host and start, or its reason")
	t.noteGPUs("At the peak", a.gpuUse())
	return t
}

func (a Admission) gpuUse() *cluster.GPUUse {
	return calendars.GPUsAtPeak(a.Problem.Hosts, a.Problem.Overcommit, len(a.Slots), func(i int) cluster.Booking {
		r := &a.Problem.Requests[i]
		return cluster.Booking{Size: r.Size, Needs: r.Needs, Slot: a.Slots[i], Finish: a.Slots[i].Start + r.Duration()}
	})
}

// leadAdmission returns the first answer that earns the most, and the lowest upper bound of any.
func leadAdmission(runs []Admission) (best Admission, bound float64) {
	best, bound = runs[0], math.Inf(1)
	for _, a := range runs {
		if bound = min(bound, a.Bound); a.Weight > best.Weight {
			best = a
		}
	}
	return best, bound
}

// admissionsTable sets several policies' answers side by side.
func admissionsTable(runs []Admission) Table {
	best, bound := leadAdmission(runs)
	t := Table{
		Title: fmt.Sprintf("%s earns the most, %s. It accepts %s of %s requests. No answer exceeds %s.",
			best.Policy, weight(best.Weight), Count(best.accepted()), Count(len(best.Slots)), weight(bound)),
		Header: []string{"Policy", "Weight", "Gap", "Accepted", "Refused"}, Figures: []int{1, 2, 3, 4},
	}
	for _, a := range runs {
		a.Bound = bound
		t.Rows = append(t.Rows, []string{a.Policy, weight(a.Weight), Percent(a.Gap()), Count(a.accepted()), Count(len(a.Refusals))})
	}
	return t
}

// admissionsPage shows the bookings and refusals of the policy that earns the most.
func admissionsPage(runs []Admission) page.Page {
	best, bound := leadAdmission(runs)
	weights := barsOf("Weight by policy", "Weight accepted", runs, func(a Admission) (string, float64) { return a.Policy, a.Weight })
	weights.Mark = page.Mark{Name: "upper bound", Value: bound}
	t := admissionsTable(runs)
	if len(runs) == 1 {
		t.Title = best.Table().Title
	}
	p := t.Page("Policies", weights, best.timeline())
	refused := page.Table{Title: "Refused by " + best.Policy, Header: []string{"Request", "Weight", "Reason"}, Figures: []int{1}}
	addRows(&refused, best.Refusals, func(i int) []string {
		request := &best.Problem.Requests[best.Refusals[i].Request]
		return []string{request.ID, weight(request.Weight), best.reason(best.Refusals[i])}
	})
	p.Tables = append(p.Tables, refused)
	return noteInterruption(p, runs[len(runs)-1].Interrupted)
}

// timeline has a lane for refusals where they are few enough not to drown the hosts.
func (a Admission) timeline() page.Timeline {
	const mostRefusals = 100
	t := page.Timeline{Title: "Bookings under " + a.Policy, Things: "Bookings", Lanes: hostNames(a.Problem.Hosts), Kinds: []string{"on time", "delayed"}}
	refused := len(a.Refusals) > 0 && len(a.Refusals) <= mostRefusals
	if refused {
		t.Lanes, t.Kinds = append(t.Lanes, "no host"), append(t.Kinds, "refused")
	}
	return withBookings(t, a.File.Clock, false, len(a.Slots), func(i int) (booking, bool) {
		r, slot := &a.Problem.Requests[i], a.Slots[i]
		if slot.Host == cluster.NoHost {
			return booking{r.ID, len(t.Lanes) - 1, len(t.Kinds) - 1, r.Start, r.Finish}, refused
		}
		return booking{r.ID, slot.Host, waited(slot.Start > r.Start), slot.Start, slot.Start + r.Duration()}, true
	})
}

// Page shows what each size of fleet earns.
func (s Sizing) Page() page.Page {
	earned, bound := page.Series{Name: s.Policy}, page.Series{Name: "upper bound"}
	for _, size := range s.Sizes {
		if !size.BreaksPromises {
			earned.Points = append(earned.Points, page.Point{X: float64(size.Machines), Y: size.Weight})
			bound.Points = append(bound.Points, page.Point{X: float64(size.Machines), Y: size.Bound})
		}
	}
	chart := page.Lines{Title: "Weight by fleet size", X: "Machines", Y: "Weight accepted", FromZero: true, Series: []page.Series{earned, bound}}
	return noteInterruption(s.Table().Page("Fleet sizes", chart), s.Interrupted)
}

// summary is an Admission without its lists.
func (a Admission) summary() any {
	return struct {
		Version     int     `json:"version"`
		Policy      string  `json:"policy"`
		Weight      float64 `json:"weight"`
		Bound       float64 `json:"bound"`
		Gap         float64 `json:"gap"`
		Optimal     bool    `json:"optimal"`
		Opened      int     `json:"opened,omitempty"`
		Interrupted bool    `json:"interrupted,omitempty"`
		gpuSummary
	}{summaryVersion, a.Policy, a.Weight, a.Bound, a.Gap(), a.Optimal, a.Opened, a.Interrupted, summariseGPUs(a.gpuUse())}
}

func (a Admission) stream(s *jsonStream) {
	type accepted struct {
		ID    string `json:"id"`
		Host  string `json:"host"`
		Start any    `json:"start"`
		GPUs  []int  `json:"gpus,omitempty"`
	}
	type rejected struct {
		ID       string `json:"id"`
		Cause    string `json:"cause"`
		Reason   string `json:"reason"`
		Earliest any    `json:"earliest_start,omitempty"`
	}
	s.open(a.summary(), "accepted")
	for i, slot := range a.Slots {
		if slot.Host != cluster.NoHost {
			s.item(accepted{a.Problem.Requests[i].ID, a.Problem.Hosts[slot.Host].ID, jsonTime(a.File.Clock, slot.Start), slot.GPUs.Indices()})
		}
	}
	s.nextList("rejected")
	for _, f := range a.Refusals {
		entry := rejected{ID: a.Problem.Requests[f.Request].ID, Cause: f.Cause.String(), Reason: a.reason(f)}
		if f.EarliestHost != cluster.NoHost {
			entry.Earliest = jsonTime(a.File.Clock, f.Earliest)
		}
		s.item(entry)
	}
}

const acceptedHeader = "id,host,start,finish,weight"

var admissionFiles = files[Admission]{
	{"accepted.csv", acceptedHeader, Admission.writeAccepted},
	csvFile("rejected.csv", "id,weight,cause,earliest_start,reason", Admission.writeRejected),
	{summaryFile, "", func(a Admission, w io.Writer) error { return JSON(w, a.summary()) }},
}

func (a Admission) writeAccepted(w io.Writer) error {
	gpus := gpusColumnFor(a.Problem.Requests)
	return writeCSV(w, acceptedHeader+string(gpus), func(r row) {
		for i, slot := range a.Slots {
			if request := &a.Problem.Requests[i]; slot.Host != cluster.NoHost {
				r.Text(request.ID, a.Problem.Hosts[slot.Host].ID, a.File.Clock.Format(slot.Start), a.File.Clock.Format(slot.Start+request.Duration()))
				gpus.endRow(r.Number(request.Weight), slot.GPUs)
			}
		}
	})
}

func (a Admission) writeRejected(r row) {
	for _, f := range a.Refusals {
		request, earliest := &a.Problem.Requests[f.Request], ""
		if f.EarliestHost != cluster.NoHost {
			earliest = a.File.Clock.Format(f.Earliest)
		}
		r.Text(request.ID).Number(request.Weight).Text(f.Cause.String(), earliest, a.reason(f)).EndRow()
	}
}
