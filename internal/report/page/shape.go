package page

import (
	"fmt"
	"html/template"
	"strings"
)

// ink is the colour of text, which follows a dark page and is black on paper.
const ink = "currentColor"

// fontSize is in the units of a canvas.
const fontSize = 13

type xy struct{ x, y float64 }

// A paint fills a shape or, if it has a width, strokes it.
type paint struct {
	colour string
	// faint is how much shows through, from 0 to 1.
	faint  float64
	width  float64
	dashes []float64
}

// The kinds of shape, by their names in SVG.
const (
	rect     = "rect"
	circle   = "circle"
	polygon  = "polygon"
	polyline = "polyline"
	words    = "text"
)

// A shape is one mark of a chart. Charts are laid out once, as shapes, which are then written as SVG or PDF.
type shape struct {
	kind string
	// at holds the points of a line, or one point and then a size.
	at []xy
	paint
	// text is the tooltip of any shape but words.
	text, anchor string
	// upright words read from below, and a crisp rectangle leaves no seam to its neighbour.
	upright, crisp bool
}

func (p paint) svg() string {
	if p.width == 0 && p.faint == 0 {
		return fmt.Sprintf(`fill="%s"`, p.colour)
	} else if p.width == 0 {
		return fmt.Sprintf(`fill="%s" fill-opacity="%.2g"`, p.colour, 1-p.faint)
	}
	text := fmt.Sprintf(`fill="none" stroke="%s" stroke-width="%g"`, p.colour, p.width)
	if p.faint > 0 {
		text += fmt.Sprintf(` stroke-opacity="%.2g"`, 1-p.faint)
	}
	if len(p.dashes) > 0 {
		text += ` stroke-dasharray="` + strings.Trim(fmt.Sprint(p.dashes), "[]") + `"`
	}
	return text
}

func (s shape) svg(tips bool) string {
	var place string
	switch s.kind {
	case words:
		if place = fmt.Sprintf(`x="%.1f" y="%.1f"`, s.at[0].x, s.at[0].y); s.upright {
			place = fmt.Sprintf(`transform="translate(%.1f %.1f) rotate(-90)"`, s.at[0].x, s.at[0].y)
		}
		return fmt.Sprintf(`<text %s text-anchor="%s">%s</text>`, place, s.anchor, escape(s.text))
	case rect:
		if place = fmt.Sprintf(`x="%.1f" y="%.1f" width="%.1f" height="%.1f"`, s.at[0].x, s.at[0].y, s.at[1].x, s.at[1].y); s.crisp {
			place += ` shape-rendering="crispEdges"`
		}
	case circle:
		place = fmt.Sprintf(`cx="%.1f" cy="%.1f" r="%g"`, s.at[0].x, s.at[0].y, s.at[1].x)
	default:
		points := make([]string, len(s.at))
		for i, p := range s.at {
			points[i] = fmt.Sprintf("%.1f,%.1f", p.x, p.y)
		}
		place = `points="` + strings.Join(points, " ") + `"`
	}
	if s.text == "" || !tips {
		return fmt.Sprintf("<%s %s %s/>", s.kind, place, s.paint.svg())
	}
	return fmt.Sprintf("<%s %s %s><title>%s</title></%[1]s>", s.kind, place, s.paint.svg(), escape(s.text))
}

// svg is styled by attributes alone, so that it looks the same outside the page. Size gives its
// width and height, and ground what lies under the shapes.
func (c *canvas) svg(size, font, ground string, tips bool) string {
	var body strings.Builder
	for _, s := range c.shapes {
		if tips || s.faint < 1 {
			body.WriteString(s.svg(tips))
		}
	}
	//nolint:misspell // SVG spells its attributes the American way.
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" %s viewBox="0 0 %.1f %.1f" role="img" aria-label="%s"`+
		` color="#000" fill="currentColor" stroke-linejoin="round" font-family="%s, Arial, sans-serif" font-size="%d">%s%s</svg>`,
		size, c.width, c.height, escape(c.title), font, fontSize, ground, body.String())
}

func (c *canvas) inline() template.HTML {
	return template.HTML(c.svg(fmt.Sprintf(`width="%g" height="%.0f"`, c.width, c.height), "Helvetica", `<rect width="100%" height="100%" fill="none"/>`, true))
}
