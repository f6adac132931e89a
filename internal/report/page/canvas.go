package page

import (
	"math"
)

// A medium is what charts are laid out for.
type medium struct {
	width, plotHeight float64
	// measure returns the width of a text.
	measure func(string) float64
}

// screen is in pixels, and suits two charts side by side on a laptop.
var screen = medium{640, 250, textWidth}

const lineHeight = 15.0

// palette is Okabe and Ito's, with a lighter blue, and grey and olive for black and
// yellow, so that each colour shows on white and on a dark page.
var palette = [...]string{"#2b83c6", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#8a8f98", "#999933"}

const grey = "#8a8f98"

func colour(i int) string { return palette[i%len(palette)] }

// A canvas is a chart being drawn.
//
// gonum.org/v1/plot would add 8 MB to the command and make a full heat map 7 times the
// size, and its SVG has no tooltips and no colours that follow a dark page. So the shapes
// go straight to fpdf, the library that writes its PDF.
type canvas struct {
	medium
	title  string
	notes  []string
	shapes []shape
	// The edges of the plot, and the height of the whole.
	left, right, top, bottom, height float64
}

func (m medium) canvas(title, note string) *canvas {
	c := &canvas{medium: m, title: title, left: 24, right: m.width - 12, top: 10}
	if note != "" {
		c.notes = []string{note}
	}
	return c
}

// first returns at most limit items, and notes any that it leaves out.
func first[T any](c *canvas, items []T, limit int, things string) []T {
	if len(items) > limit {
		c.notes = append(c.notes, firstOf(limit, len(items), things))
	}
	return items[:min(len(items), limit)]
}

func (c *canvas) add(kind string, p paint, tip string, at ...xy) {
	c.shapes = append(c.shapes, shape{kind: kind, at: at, paint: p, text: tip})
}

// text centres its lines on y.
func (c *canvas) text(x, y float64, anchor string, lines ...string) {
	for i, line := range lines {
		at := xy{x, y + 4.5 + lineHeight*(float64(i)-float64(len(lines)-1)/2)}
		c.shapes = append(c.shapes, shape{kind: words, at: []xy{at}, text: line, anchor: anchor})
	}
}

func (c *canvas) box(x, y, width, height float64, fill, tip string) {
	c.add(rect, paint{colour: fill}, tip, xy{x, y}, xy{width, height})
}

// marker gives each series a shape of its own, for print in grey.
func (c *canvas) marker(i int, x, y, radius float64, tip string) {
	kind := [...]struct{ corners, turn float64 }{{0, 0}, {4, 0.5}, {3, 0}, {4, 0}, {3, 0.5}, {5, 0}}[i%6]
	if kind.corners == 0 {
		c.add(circle, paint{colour: colour(i)}, tip, xy{x, y}, xy{radius, radius})
		return
	}
	var at []xy
	for n := kind.turn; n < kind.corners; n++ {
		sin, cos := math.Sincos(2 * math.Pi * n / kind.corners)
		at = append(at, xy{x + 1.3*radius*sin, y - 1.3*radius*cos})
	}
	c.add(polygon, paint{colour: colour(i)}, tip, at...)
}

func (c *canvas) line(x1, y1, x2, y2 float64, stroke paint) {
	c.add(polyline, stroke, "", xy{x1, y1}, xy{x2, y2})
}

// Strokes.
var (
	gridLine = paint{colour: ink, faint: 0.87, width: 1}
	axisLine = paint{colour: ink, faint: 0.3, width: 1}
	markLine = paint{colour: ink, faint: 0.3, width: 1, dashes: []float64{5, 4}}
)

// legend lays names out above the plot, each after a sample 22 units wide.
func (c *canvas) legend(names []string, sample func(i int, x, y float64)) {
	x := 8.0
	for i, name := range names {
		lines := c.wrap(name, c.width-40)
		width := 27 + c.widest(lines)
		if i > 0 && (x+width > c.width || len(lines) > 1) {
			x, c.top = 8, c.top+17
		}
		sample(i, x, c.top)
		more := lineHeight * float64(len(lines)-1)
		c.text(x+27, c.top+more/2, "start", lines...)
		if x, c.top = x+width+14, c.top+more; more > 0 {
			x = c.width
		}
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
func (e *extent) ticks(outward bool, most float64) []float64 {
	if size := math.Abs(e.high); e.high-e.low <= max(1e-9*size, 1e-300) {
		if e.low, e.high = e.low-size/10, e.high+size/10; size < 1e-290 {
			e.low, e.high = 0, 1
		}
	}
	rough := e.high/most - e.low/most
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

// xAxis comes last, and fixes the chart's height.
func (c *canvas) xAxis(label string, values extent, outward bool) scale {
	var ticks []float64
	var e extent
	for most := 7.0; most >= 2; most-- {
		e = values
		ticks = e.ticks(outward, most)
		if c.widest(tickNames(ticks))+8 <= (c.right-c.left)/float64(len(ticks)) {
			break
		}
	}
	c.right = min(c.right, c.width-4-c.widest(tickNames(ticks))/2)
	s := scale{e.low, e.high, c.left, c.right}
	for i, name := range tickNames(ticks) {
		c.line(s.at(ticks[i]), c.top, s.at(ticks[i]), c.bottom+4, gridLine)
		c.text(s.at(ticks[i]), c.bottom+13, "middle", name)
	}
	c.line(c.left, c.bottom, c.right, c.bottom, axisLine)
	lines := c.wrap(label, c.width-8)
	more := lineHeight * float64(len(lines)-1)
	c.text(min((c.left+c.right)/2, c.width-4-c.widest(lines)/2), c.bottom+32+more/2, "middle", lines...)
	c.height = c.bottom + 42 + more
	return s
}

func tickNames(ticks []float64) (names []string) {
	for _, tick := range ticks {
		names = append(names, number(tick, 10))
	}
	return names
}

// yAxis fixes the plot's left and bottom edges, so it comes before the x axis.
func (c *canvas) yAxis(label string, e extent) scale {
	ticks, lines := e.ticks(true, 7), c.wrap(label, c.plotHeight+10)
	c.bottom = c.top + c.plotHeight
	c.left = 16 + lineHeight*float64(len(lines)) + c.widest(tickNames(ticks))
	s := scale{e.low, e.high, c.bottom, c.top}
	for i, name := range tickNames(ticks) {
		c.line(c.left-4, s.at(ticks[i]), c.right, s.at(ticks[i]), gridLine)
		c.text(c.left-8, s.at(ticks[i]), "end", name)
	}
	for i, line := range lines {
		c.shapes = append(c.shapes, shape{kind: words, at: []xy{{13 + lineHeight*float64(i), (c.top + c.bottom) / 2}}, text: line, anchor: "middle", upright: true})
	}
	return s
}

// rows names the rows of a plot, and returns each row's top edge followed by the plot's bottom.
// A row high enough for a line grows to hold its name; of lower ones, only some are named. Like
// yAxis, it comes before the x axis.
func (c *canvas) rows(names []string, height func(row int) float64) []float64 {
	edges, labels := []float64{c.top}, make([][]string, len(names))
	for i, name := range Shorten(names) {
		labels[i] = c.wrap(name, 0.4*c.width)
		c.left = max(c.left, 12+c.widest(labels[i]))
		own := height(i)
		if own >= lineHeight {
			own = max(own, lineHeight*float64(len(labels[i]))+4)
		}
		edges = append(edges, edges[i]+own)
	}
	c.bottom = edges[len(names)]
	free := c.top - lineHeight/2
	for i, lines := range labels {
		if y, half := (edges[i]+edges[i+1])/2, lineHeight*float64(len(lines))/2; y-half >= free-0.01 {
			c.text(c.left-8, y, "end", lines...)
			free = y + half
		}
	}
	return edges
}
