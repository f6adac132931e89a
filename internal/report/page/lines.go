package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

const (
	// maxSeries uses each colour twice, with different dashes.
	maxSeries = 16
	// maxLinePoints is about one for each pixel across.
	maxLinePoints = 600
	// maxDots is the most points of a line that are marked singly.
	maxDots = 40
	// maxTips is the most tooltips along a longer line.
	maxTips = 60
)

// Point is a value at X. Low and High, where they differ, are an interval around Y.
type Point struct{ X, Y, Low, High float64 }

func (p Point) spread() bool { return p.Low != p.High }

// Series is a named line, with its points in order of X.
type Series struct {
	Name   string
	Points []Point
}

// Lines is a chart of series. Points that are not finite are left out.
type Lines struct {
	// X and Y name the axes, with their units. Note stands below the chart.
	Title, X, Y, Note string
	Series            []Series
	// FromZero makes the y axis reach 0.
	FromZero bool
}

func (l Lines) draw(m medium) *canvas {
	c := m.canvas(l.Title, l.Note)
	xs, ys := extent{whole: true}, extent{}
	var names []string
	var lines [][]Point
	for _, s := range first(c, l.Series, maxSeries, "lines") {
		points := thin(slices.DeleteFunc(slices.Clone(s.Points), func(p Point) bool { return !finite(p.X, p.Y, p.Low, p.High) }))
		for _, p := range points {
			xs.add(p.X)
			xs.whole = xs.whole && p.X == math.Trunc(p.X)
			if ys.add(p.Y); p.spread() {
				ys.add(p.Low, p.High)
			}
		}
		names, lines = append(names, s.Name), append(lines, points)
	}
	if !xs.set {
		return nil
	}
	if xs.low > 0 && xs.low < xs.high/50 {
		xs.add(0)
	}
	if l.FromZero {
		ys.add(0)
	}
	c.legend(Shorten(names), func(i int, x, y float64) {
		if c.line(x, y, x+22, y, stroke(i)); len(lines[i]) <= maxDots {
			c.marker(i, x+11, y, 3.2, "")
		}
	})
	y := c.yAxis(l.Y, ys)
	x := c.xAxis(l.X, xs, false)
	for i, points := range lines {
		c.series(i, names[i], points, x, y)
	}
	return c
}

// stroke tells lines apart by dashes as well as colour, for print in grey.
func stroke(i int) paint {
	dashes := [...][]float64{nil, {7, 2}, {2, 2}, {9, 2, 2, 2}, {4, 3}}
	return paint{colour: colour(i), width: 1.8, dashes: dashes[i%len(dashes)]}
}

func (c *canvas) series(i int, name string, points []Point, x, y scale) {
	if len(points) == 0 {
		return
	}
	var path, upper, lower []xy
	at := func(px, py float64) xy { return xy{x.at(px), y.at(py)} }
	for _, p := range points {
		if path = append(path, at(p.X, p.Y)); p.spread() {
			upper, lower = append(upper, at(p.X, p.High)), append(lower, at(p.X, p.Low))
		} else {
			upper, lower = append(upper, at(p.X, p.Y)), append(lower, at(p.X, p.Y))
		}
	}
	if slices.ContainsFunc(points, Point.spread) {
		slices.Reverse(lower)
		c.add(polygon, paint{colour: colour(i), faint: 0.82}, "", append(upper, lower...)...)
	}
	c.add(polyline, stroke(i), name, path...)
	for j := 0; j < len(points); j += 1 + len(points)/maxTips {
		p := points[j]
		tip := fmt.Sprintf("%s: %s at %s", clip(name, 2*maxLabel), withInterval(p.Y, p.Low, p.High), number(p.X, 4))
		if len(points) > maxDots {
			c.add(circle, paint{colour: ink, faint: 1}, tip, path[j], xy{5, 5})
			continue
		}
		if p.spread() {
			c.line(x.at(p.X), y.at(p.Low), x.at(p.X), y.at(p.High), paint{colour: colour(i), width: 1})
		}
		c.marker(i, x.at(p.X), y.at(p.Y), 3.2, tip)
	}
}

func withInterval(value, low, high float64) string {
	if low == high {
		return number(value, 4)
	}
	return fmt.Sprintf("%s (%s to %s)", number(value, 4), number(low, 4), number(high, 4))
}

// thin keeps the ends of a long line, and the lowest and highest point of each stretch,
// so that no peak is lost.
func thin(points []Point) []Point {
	if len(points) <= maxLinePoints {
		return points
	}
	kept := []Point{points[0]}
	byY := func(a, b Point) int { return cmp.Compare(a.Y, b.Y) }
	for stretch := range slices.Chunk(points, 1+2*len(points)/maxLinePoints) {
		a, b := slices.MinFunc(stretch, byY), slices.MaxFunc(stretch, byY)
		if a.X > b.X {
			a, b = b, a
		}
		kept = append(kept, a, b)
	}
	return slices.Compact(append(kept, points[len(points)-1]))
}
