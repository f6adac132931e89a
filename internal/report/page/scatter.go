package page

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// maxSpots is more than can be labelled, and bounds the search for room to do it.
const maxSpots = 200

// Spot is a named point.
type Spot struct {
	Name string
	X, Y float64
}

// Mark is a named value to compare with, such as a bound. Without a name it is not drawn.
type Mark struct {
	Name  string
	Value float64
}

func (m Mark) shown() bool { return m.Name != "" && finite(m.Value) }

// Scatter is a chart of labelled points, with axes that reach 0.
type Scatter struct {
	Title, X, Y, Note string
	Spots             []Spot
	// Mark is a level across the chart.
	Mark Mark
}

// draw numbers the points, under a key, if their names do not all find room beside them.
func (s Scatter) draw(m medium) *canvas {
	c, named := s.layOut(m, false)
	if c != nil && !named && len(s.Spots) <= maxBars {
		c, named = s.layOut(m, true)
	}
	if c != nil && !named {
		c.notes = append(c.notes, "Some names found no room; point at a dot to see its name.")
	}
	return c
}

func (s Scatter) layOut(m medium, numbered bool) (_ *canvas, named bool) {
	c := m.canvas(s.Title, s.Note)
	spots := first(c, slices.DeleteFunc(slices.Clone(s.Spots), func(p Spot) bool { return !finite(p.X, p.Y) }), maxSpots, "points")
	if len(spots) == 0 {
		return nil, false
	}
	var names []string
	for _, p := range spots {
		names = append(names, p.Name)
	}
	if names = Shorten(names); numbered {
		c.legend(names, func(i int, x, y float64) {
			c.marker(i, x, y, 3.2, "")
			c.text(x+21, y, "end", strconv.Itoa(i+1))
		})
		for i := range names {
			names[i] = strconv.Itoa(i + 1)
		}
		c.top -= 5
	}
	var xs, ys extent
	for _, p := range spots {
		xs.add(0, p.X*1.05)
		ys.add(0, p.Y*1.05)
	}
	if s.Mark.shown() {
		ys.add(s.Mark.Value)
		c.markLegend(s.Mark)
	}
	y := c.yAxis(s.Y, ys)
	x := c.xAxis(s.X, xs, true)
	var taken []area
	if s.Mark.shown() {
		c.line(c.left, y.at(s.Mark.Value), c.right, y.at(s.Mark.Value), markLine)
		taken = append(taken, area{0, y.at(s.Mark.Value), c.width})
	}
	for i, p := range spots {
		c.marker(i, x.at(p.X), y.at(p.Y), 4.5, fmt.Sprintf("%s: %s at %s", clip(p.Name, 3*maxLabel), number(p.Y, 4), number(p.X, 4)))
		taken = append(taken, area{x.at(p.X) - 5, y.at(p.Y), 10})
	}
	unlabelled := len(taken)
	for i, p := range spots {
		taken = c.label(clip(names[i], maxTip), x.at(p.X), y.at(p.Y), taken)
	}
	return c, len(taken) == unlabelled+len(spots)
}

func (c *canvas) markLegend(m Mark) {
	c.legend([]string{m.Name + ": " + number(m.Value, 3)}, func(_ int, x, y float64) { c.line(x, y, x+22, y, markLine) })
}

// An area is one line of text high, around y.
type area struct{ left, y, width float64 }

func (a area) overlaps(b area) bool {
	return a.left < b.left+b.width && b.left < a.left+a.width && math.Abs(a.y-b.y) < 13
}

// label writes a name in the nearest free area beside a point, if there is one.
func (c *canvas) label(name string, x, y float64, taken []area) []area {
	width := c.measure(name)
	for _, shift := range []float64{0, -15, 15, -30, 30, -45, 45, -60, 60} {
		for _, side := range []struct {
			anchor     string
			left, sign float64
		}{{"start", x + 11, 1}, {"end", x - 11 - width, -1}} {
			a := area{side.left, y + shift, width}
			if a.left < c.left || a.left+width > c.width || a.y < c.top || a.y > c.bottom-7 || slices.ContainsFunc(taken, a.overlaps) {
				continue
			}
			if shift != 0 {
				c.line(x, y, x+9*side.sign, a.y, axisLine)
			}
			c.text(x+11*side.sign, a.y, side.anchor, name)
			return append(taken, a)
		}
	}
	return taken
}
