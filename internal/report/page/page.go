// Package page writes a result as one HTML file that needs no network: an answer,
// then charts drawn as SVG, then tables; or as figures and tables for a paper. Every chart and table bounds its own size,
// and every string given to it stays text.
package page

import (
	"crypto/sha256"
	_ "embed" // The template, style and script are files beside this one.
	"encoding/base64"
	"html/template"
	"io"
)

var (
	//go:embed page.html
	layoutSource string
	//go:embed page.css
	style string
	//go:embed page.js
	script string

	layout = template.Must(template.New("page").Parse(layoutSource))
)

// Page is one report.
type Page struct {
	// Title says what was run, such as "tonnage compare day.yaml".
	Title string
	// Answer is the sentence that leads the page, and Notes follow it.
	Answer string
	Notes  []string
	// A chart or table with nothing to show is left out.
	Charts []Chart
	Tables []Table
}

// Chart is one of [Lines], [Scatter], [Bars], [Change], [Heat] and [Timeline].
type Chart interface {
	// draw returns nil if there is nothing to show.
	draw(medium) *canvas
}

type figure struct {
	Title string
	SVG   template.HTML
	Notes []string
}

// Write writes the page. The same page gives the same bytes.
func (p Page) Write(w io.Writer) error {
	var figures []figure
	for _, chart := range p.Charts {
		if c := chart.draw(screen); c != nil {
			figures = append(figures, figure{c.title, c.inline(), c.notes})
		}
	}
	var tables []shownTable
	for _, t := range p.Tables {
		if len(t.Rows) > 0 {
			tables = append(tables, t.show())
		}
	}
	return layout.Execute(w, map[string]any{
		"Title": p.Title, "Answer": clip(p.Answer, maxSentence), "Notes": someNotes(p.Notes), "Figures": figures, "Tables": tables,
		"Style": template.CSS(style), "Script": template.JS(script),
		"Policy": "default-src 'none'; base-uri 'none'; form-action 'none'; style-src " + digest(style) + "; script-src " + digest(script),
	})
}

// digest names an inline style or script in a Content-Security-Policy.
func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
