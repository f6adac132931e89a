package report

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/trace"
)

// Page leads with the first line of the table's title, and ends with its rows under a heading.
func (t Table) Page(heading string, charts ...page.Chart) page.Page {
	lines := strings.Split(t.Title, "\n")
	p := page.Page{Answer: lines[0], Notes: lines[1:], Charts: charts, Tables: []page.Table{t.Headed(heading)}}
	if len(t.Rows) == 0 {
		p.Notes = append(p.Notes, t.Notes...)
	}
	return p
}

// Headed returns the table for a page, with a heading in place of its title.
func (t Table) Headed(heading string) page.Table {
	t.Title = heading
	return page.Table(t)
}

// A timeAxis measures times from an origin, in a unit that suits their span.
type timeAxis struct {
	label        string
	origin, unit time.Duration
}

func (a timeAxis) at(t time.Duration) float64 { return float64(t-a.origin) / float64(a.unit) }

func axisOver(span time.Duration) timeAxis {
	switch {
	case span > 72*time.Hour:
		return timeAxis{label: "Time (days)", unit: 24 * time.Hour}
	case span > 3*time.Hour:
		return timeAxis{label: "Time (h)", unit: time.Hour}
	case span > 10*time.Minute:
		return timeAxis{label: "Time (min)", unit: time.Minute}
	}
	return timeAxis{label: "Time (s)", unit: time.Second}
}

// A booking is a stretch of a file's time in a lane of a timeline.
type booking struct {
	name       string
	lane, kind int
	start, end time.Duration
}

// withBookings fills in a timeline from n items, each of which may have a booking. A
// file's bare numbers stay as they are, unless seconds says that they are real times.
func withBookings(t page.Timeline, clock trace.Clock, seconds bool, n int, item func(i int) (booking, bool)) page.Timeline {
	from, to := time.Duration(math.MaxInt64), time.Duration(math.MinInt64)
	for i := range n {
		if b, ok := item(i); ok {
			from, to = min(from, b.start), max(to, b.end)
		}
	}
	if from > to {
		from, to = 0, 0
	}
	if clock.Zone == nil && from >= 0 && from < to-from {
		from = 0
	}
	axis := timeAxis{label: "Time (the file's unit)", unit: cmp.Or(clock.Unit, time.Second)}
	if seconds || clock.Zone != nil {
		axis = axisOver(to - from)
	}
	if axis.origin = from; from != 0 {
		axis.label += " since " + clock.Format(from)
	}
	t.X = axis.label
	t.Intervals = func(yield func(page.Interval) bool) {
		for i := range n {
			if b, ok := item(i); ok && !yield(page.Interval{Name: b.name, Lane: b.lane, Kind: b.kind, Start: axis.at(b.start), End: axis.at(b.end)}) {
				return
			}
		}
	}
	return t
}

// barsOf has a bar for each item. It is empty for a single one, which has nothing to be compared with.
func barsOf[T any](title, axis string, items []T, bar func(T) (string, float64)) page.Bars {
	bars := page.Bars{Title: title, X: axis}
	if len(items) > 1 {
		for _, item := range items {
			name, value := bar(item)
			bars.Bars = append(bars.Bars, page.Bar{Name: name, Value: value})
		}
	}
	return bars
}

// addRows words only as many items as a page can show, and notes the rest.
func addRows[T any](t *page.Table, items []T, row func(i int) []string) {
	const most = 500
	for i := range min(len(items), most) {
		t.Rows = append(t.Rows, row(i))
	}
	if len(items) > most {
		t.Notes = append(t.Notes, "Not listed: "+Count(len(items)-most)+" more. --out FOLDER writes them all.")
	}
}

func hostNames(hosts []cluster.Host) []string {
	names := make([]string, len(hosts))
	for i := range hosts {
		names[i] = hosts[i].ID
	}
	return names
}

func noteInterruption(p page.Page, interrupted bool) page.Page {
	if interrupted {
		p.Notes = append(p.Notes, "The command was interrupted; this is what it had found.")
	}
	return p
}
