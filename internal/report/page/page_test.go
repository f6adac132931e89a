package page_test

import (
	"encoding/xml"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/report/page"
)

func render(t testing.TB, p page.Page) string {
	t.Helper()
	var out strings.Builder
	must(t, p.Write(&out))
	return out.String()
}

func chartOf(t *testing.T, c page.Chart) string { return render(t, page.Page{Charts: []page.Chart{c}}) }

// everyChart has each kind of chart, with n random values up to size.
func everyChart(name string, n int, size float64) page.Page {
	random := rand.New(rand.NewPCG(1, 2))
	line, scatter, bars, change := page.Series{Name: name}, page.Scatter{Title: name, X: name}, page.Bars{Title: name}, page.Change{Title: name}
	heat := page.Heat{Title: name, Value: name, Max: 1, Edges: []float64{0, 1, 2}}
	var intervals []page.Interval
	rows := page.Table{Title: name}
	for i := range n {
		a, b := size*random.Float64(), size*random.Float64()
		line.Points = append(line.Points, page.Point{X: float64(i), Y: a, Low: a / 2, High: 2 * a})
		scatter.Spots = append(scatter.Spots, page.Spot{Name: name, X: a, Y: b})
		bars.Bars = append(bars.Bars, page.Bar{Name: name, Value: a})
		change.Pairs = append(change.Pairs, page.Pair{Name: name, Before: a, After: b})
		heat.Rows = append(heat.Rows, page.HeatRow{Name: name, Values: []float32{float32(a), -1}})
		intervals = append(intervals, page.Interval{Name: name, Start: float64(i), End: float64(i + 2)})
		rows.Rows = append(rows.Rows, []string{name})
	}
	return page.Page{Title: name, Answer: name, Notes: []string{name}, Tables: []page.Table{rows}, Charts: []page.Chart{
		page.Lines{Title: name, X: name, Y: name, Series: []page.Series{line}}, scatter, bars, change, heat,
		page.Timeline{Title: name, Lanes: []string{name}, Kinds: []string{name}, Intervals: slices.Values(intervals)},
	}}
}

func TestOddValuesGiveWellFormedCharts(t *testing.T) {
	for _, size := range []float64{0, 1e-310, 1e-9, 1, -5, 1e300, math.NaN(), math.Inf(1)} {
		for _, n := range []int{1, 2, 70} {
			text := render(t, everyChart("a\x00\xff<\uffff", n, size))
			charts := regexp.MustCompile(`<svg.*</svg>`).FindAllString(text, -1)
			if len(charts) == 0 || strings.Contains(text, "NaN") || strings.Contains(text, "Inf") || strings.Contains(text, "%!") {
				t.Errorf("%d values up to %g: no chart, or one with a broken number", n, size)
			}
			for _, chart := range charts {
				must(t, xml.Unmarshal([]byte(chart), new(struct{})))
			}
		}
	}
}

func TestLargeInputIsBoundedAndSaysSo(t *testing.T) {
	p := everyChart(strings.Repeat("long name ", 500), 100_000, 1)
	text := render(t, p)
	if len(text) > 1e6 || text != render(t, p) {
		t.Errorf("%d bytes, or different ones each time", len(text))
	}
	for _, note := range []string{"of 100,000 rows", "of 100,000 bars", "of 100,000 points", "2000 neighbours", "100,000 intervals are too many"} {
		if !strings.Contains(text, note) {
			t.Errorf("no note %q", note)
		}
	}
}

func TestLongLineKeepsItsPeak(t *testing.T) {
	points := make([]page.Point, 50_000)
	for i := range points {
		points[i].X = float64(i)
	}
	points[31_337].Y = 7
	if !strings.Contains(chartOf(t, page.Lines{Series: []page.Series{{Points: points}}}), ">7</text>") {
		t.Error("the axis does not reach the peak")
	}
}

func TestCrowdedTimelineCountsWhatRunsAtOnce(t *testing.T) {
	// Intervals 7 long that start 1 apart overlap 7 deep.
	intervals := make([]page.Interval, 10_000)
	for i := range intervals {
		intervals[i] = page.Interval{Start: float64(i), End: float64(i + 7)}
	}
	if text := chartOf(t, page.Timeline{Lanes: []string{"a"}, Intervals: slices.Values(intervals)}); !strings.Contains(text, "a: 6.3 to 7<") {
		t.Error(text)
	}
}
