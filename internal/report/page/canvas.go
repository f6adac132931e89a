package page

import (
	"fmt"
	"html/template"
	"math"
	"strings"
)

// The size of a chart in pixels, which suits two side by side on a laptop.
const chartWidth, plotHeight = 640.0, 250.0

// palette is Okabe and Ito's, with a lighter blue, and grey and olive for black and
// yellow, so that each colour shows on white and on a dark page.
var palette = [...]string{"#2b83c6", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8a8f98", "#999933"}

const grey = "#8a8f98"

func colour(i int) string { return palette[i%len(palette)] }

// A canvas is an SVG being drawn. It is styled by attributes alone, so that it looks
// the same outside the page.
//
// gonum.org/v1/plot would add 8 MB to the command and make a full heat map 7 times the
// size, and its SVG has no tooltips and no colours that follow a dark page.
type canvas struct {
	title string
	notes []string
	body  strings.Builder
	// The edges of the plot.
	left, right, top, bottom float64
}

func newCanvas(title, note string) *canvas {
	c := &canvas{title: title, left: 60, right: chartWidth - 24, top: 10}
	if note != "" {
		c.notes = []string{note}
	}
	return c
}

func (c *canvas) svg() template.HTML {
	//nolint:misspell // SVG spells its attributes the American way.
	return template.HTML(fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]g" height="%.0[2]f" viewBox="0 0 %[1]g %.0[2]f" role="img" aria-label="%[3]s"`+
		` color="#000" fill="currentColor" font-family="Helvetica, Arial, sans-serif" font-size="13"><rect width="100%%" height="100%%" fill="none"/>%[4]s</svg>`,
		chartWidth, c.bottom+46, escape(c.title), c.body.String()))
}

// first returns at most limit items, and notes any that it leaves out.
func first[T any](c *canvas, items []T, limit int, things string) []T {
	if len(items) > limit {
		c.notes = append(c.notes, firstOf(limit, len(items), things))
	}
	return items[:min(len(items), limit)]
}

// shape draws an element. The attributes must hold no text from outside.
func (c *canvas) shape(name, tip, attributes string, args ...any) {
	fmt.Fprintf(&c.body, "<"+name+" "+attributes, args...)
	if tip == "" {
		c.body.WriteString("/>")
		return
	}
	fmt.Fprintf(&c.body, "><title>%s</title></%s>", escape(tip), name)
}

func (c *canvas) text(x, y float64, anchor, text string) {
	fmt.Fprintf(&c.body, `<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`, x, y+4.5, anchor, escape(text))
}

func (c *canvas) box(x, y, width, height float64, fill, tip string) {
	c.shape("rect", tip, `x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"`, x, y, width, height, fill)
}

func (c *canvas) dot(x, y, radius float64, fill, tip string) {
	c.shape("circle", tip, `cx="%.1f" cy="%.1f" r="%g" fill="%s"`, x, y, radius, fill)
}

func (c *canvas) line(x1, y1, x2, y2 float64, stroke string) {
	c.shape("path", "", `d="M%.1f %.1fL%.1f %.1f" %s`, x1, y1, x2, y2, stroke)
}

// Strokes.
const (
	gridLine = `stroke="currentColor" stroke-opacity=".13"`
	axisLine = `stroke="currentColor" stroke-opacity=".7"`
	markLine = axisLine + ` stroke-dasharray="5 4"`
)

// legend lays names out above the plot, each after a sample 22 pixels wide.
func (c *canvas) legend(names []string, sample func(i int, x, y float64)) {
	x := 8.0
	for i, name := range names {
		name = clip(name, 3*maxLabel)
		width := 27 + textWidth(name)
		if i > 0 && x+width > chartWidth {
			x, c.top = 8, c.top+19
		}
		sample(i, x, c.top)
		c.text(x+27, c.top, "start", name)
		x += width + 20
	}
	c.top += 22
}

// A scale maps values to pixels.
type scale struct{ low, high, from, to float64 }

func (s scale) at(x float64) float64 { return s.from + (x-s.low)/(s.high-s.low)*(s.to-s.from) }

// An extent is the range of the values added to it.
type extent struct {
	low, high float64
	set       bool
	// whole keeps the ticks to whole numbers.
	whole bool
}

func (e *extent) add(values ...float64) {
	for _, x := range values {
		if !e.set {
			e.low, e.high, e.set = x, x, true
		}
		e.low, e.high = min(e.low, x), max(e.high, x)
	}
}

// ticks returns round values across the extent, which grows to end on them if outward is set.
func (e *extent) ticks(outward bool) []float64 {
	if size := math.Abs(e.high); e.high-e.low <= max(1e-9*size, 1e-300) {
		if e.low, e.high = e.low-size/10, e.high+size/10; size < 1e-290 {
			e.low, e.high = 0, 1
		}
	}
	rough := e.high/7 - e.low/7
	step := math.Pow10(int(math.Floor(math.Log10(rough))))
	for _, factor := range []float64{1, 2, 5, 10} {
		if step*factor >= rough || factor == 10 {
			step *= factor
			break
		}
	}
	if e.whole {
		step = max(step, 1)
	}
	if outward {
		e.low, e.high = math.Floor(e.low/step+1e-9)*step, math.Ceil(e.high/step-1e-9)*step
	}
	var ticks []float64
	for n := math.Ceil(e.low/step - 1e-6); n <= e.high/step+1e-6 && len(ticks) < 12; n++ {
		ticks = append(ticks, n*step)
	}
	return ticks
}

func (c *canvas) xAxis(label string, e extent, outward bool) scale {
	ticks := e.ticks(outward)
	for _, tick := range ticks {
		c.right = min(c.right, chartWidth-4-textWidth(number(tick, 10))/2)
	}
	s := scale{e.low, e.high, c.left, c.right}
	for _, tick := range ticks {
		c.line(s.at(tick), c.top, s.at(tick), c.bottom+4, gridLine)
		c.text(s.at(tick), c.bottom+13, "middle", number(tick, 10))
	}
	c.line(c.left, c.bottom, c.right, c.bottom, axisLine)
	c.text((c.left+c.right)/2, c.bottom+34, "middle", label)
	return s
}

// yAxis fixes the plot's left and bottom edges, so it comes before the x axis.
func (c *canvas) yAxis(label string, e extent) scale {
	ticks := e.ticks(true)
	c.bottom = c.top + plotHeight
	for _, tick := range ticks {
		c.left = max(c.left, 36+textWidth(number(tick, 10)))
	}
	s := scale{e.low, e.high, c.bottom, c.top}
	for _, tick := range ticks {
		c.line(c.left-4, s.at(tick), c.right, s.at(tick), gridLine)
		c.text(c.left-8, s.at(tick), "end", number(tick, 10))
	}
	fmt.Fprintf(&c.body, `<text transform="translate(16 %.1f) rotate(-90)" text-anchor="middle">%s</text>`, (c.top+c.bottom)/2, escape(label))
	return s
}

// rows names the rows of a plot, skipping names that would overlap, and returns each row's
// top edge followed by the plot's bottom. Like yAxis, it comes before the x axis.
func (c *canvas) rows(names []string, height func(row int) float64) []float64 {
	edges := []float64{c.top}
	for i, name := range names {
		c.left = max(c.left, 14+textWidth(clip(name, maxLabel)))
		edges = append(edges, edges[i]+height(i))
	}
	c.bottom = edges[len(names)]
	free := 0.0
	for i, name := range names {
		if y := (edges[i] + edges[i+1]) / 2; y >= free {
			c.text(c.left-8, y, "end", clip(name, maxLabel))
			free = y + 15
		}
	}
	return edges
}
