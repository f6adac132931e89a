package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// maxBars is as many rows of 17 pixels as fit on a screen.
const maxBars = 40

// barColour is light enough to show an interval in black, also in grey.
const barColour = "#56a4df"

// Bar is a named value. Low and High, where they differ, are an interval around it.
type Bar struct {
	Name             string
	Value, Low, High float64
}

// Bars is a chart of bars that run across from 0.
type Bars struct {
	Title, X, Note string
	Bars           []Bar
	Mark           Mark
}

func (b Bars) draw(m medium) *canvas {
	c := m.canvas(b.Title, b.Note)
	bars := first(c, slices.DeleteFunc(slices.Clone(b.Bars), func(b Bar) bool { return !finite(b.Value, b.Low, b.High) }), maxBars, "bars")
	if len(bars) == 0 {
		return nil
	}
	var xs extent
	var names []string
	for _, bar := range bars {
		xs.add(0, bar.Value, bar.Low, bar.High)
		names = append(names, bar.Name)
		c.right = min(c.right, c.width-20-c.measure(number(bar.Value, 4)))
	}
	if b.Mark.shown() {
		xs.add(b.Mark.Value)
		c.markLegend(b.Mark)
	}
	edges := c.rows(names, func(int) float64 { return c.rowHeight(len(bars)) })
	x := c.xAxis(b.X, xs, true)
	for i, bar := range bars {
		y, thickness := (edges[i]+edges[i+1])/2, 0.65*c.rowHeight(len(bars))
		c.box(x.at(min(bar.Value, 0)), y-thickness/2, math.Abs(x.at(bar.Value)-x.at(0)), thickness, barColour,
			clip(bar.Name, 3*maxLabel)+": "+withInterval(bar.Value, bar.Low, bar.High))
		if bar.Low != bar.High {
			low, high := x.at(bar.Low), x.at(bar.High)
			c.add(polyline, paint{colour: ink, width: 1}, "", xy{low, y - 4}, xy{low, y + 4}, xy{low, y}, xy{high, y}, xy{high, y - 4}, xy{high, y + 4})
		}
		c.text(c.width-6, y, "end", number(bar.Value, 4))
	}
	if b.Mark.shown() {
		c.line(x.at(b.Mark.Value), c.top, x.at(b.Mark.Value), c.bottom, markLine)
	}
	return c
}

func (m medium) rowHeight(rows int) float64 { return max(17, m.plotHeight/float64(max(rows, 7))) }

// Pair is a named value before and after something.
type Pair struct {
	Name          string
	Before, After float64
}

// Change is a chart of pairs. Of many, it shows those that change the most.
type Change struct {
	Title, X, Note string
	Pairs          []Pair
}

func (ch Change) draw(m medium) *canvas {
	c := m.canvas(ch.Title, ch.Note)
	pairs := slices.DeleteFunc(slices.Clone(ch.Pairs), func(p Pair) bool { return !finite(p.Before, p.After) })
	if len(pairs) == 0 {
		return nil
	}
	if len(pairs) > maxBars {
		slices.SortStableFunc(pairs, func(a, b Pair) int { return cmp.Compare(math.Abs(b.After-b.Before), math.Abs(a.After-a.Before)) })
		pairs = first(c, pairs, maxBars, "rows, the largest change first,")
	}
	var xs extent
	var names []string
	for _, p := range pairs {
		xs.add(0, p.Before, p.After)
		names = append(names, p.Name)
	}
	fills := []string{grey, colour(0)}
	c.legend([]string{"before", "after"}, func(i int, x, y float64) { c.box(x, y-float64(2+2*i), 22, float64(4+4*i), fills[i], "") })
	height := c.rowHeight(len(pairs))
	edges := c.rows(names, func(int) float64 { return height })
	x := c.xAxis(ch.X, xs, true)
	for i, p := range pairs {
		middle := (edges[i] + edges[i+1]) / 2
		tip := fmt.Sprintf("%s: from %s to %s", clip(p.Name, 3*maxLabel), number(p.Before, 3), number(p.After, 3))
		c.box(x.at(min(p.Before, 0)), middle-0.38*height, math.Abs(x.at(p.Before)-x.at(0)), 0.24*height, fills[0], tip)
		c.box(x.at(min(p.After, 0)), middle-0.1*height, math.Abs(x.at(p.After)-x.at(0)), 0.44*height, fills[1], tip)
	}
	return c
}
