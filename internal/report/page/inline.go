package page

import "html/template"

// Inline draws a chart for another page, some pixels wide. It is empty if there is nothing to show.
func Inline(chart Chart, width float64) template.HTML {
	m := screen
	m.width, m.plotHeight = width, 170
	if c := chart.draw(m); c != nil {
		return c.inline()
	}
	return ""
}
