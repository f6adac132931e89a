package page

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-pdf/fpdf"

	"github.com/tonnage/tonnage/internal/report/folder"
)

const (
	// ColumnWidth is that of ACM's and USENIX's two-column papers, in inches.
	ColumnWidth = 3.33
	// MinWidth is the least that leaves room for a plot beside its labels, in inches.
	MinWidth = 2.0
	// MaxWidth is wider than any page.
	MaxWidth = 20.0
	// Signature is in every file for a paper, and tells it from the user's own.
	Signature = "Written by tonnage --figures, which replaces it on each run"

	// unit is the points in a unit of the canvas. It sets text at 7.5 points, whatever the width.
	unit     = 7.5 / fontSize
	fontName = "LiberationSans"
)

// Files returns each chart as PDF and SVG, so many inches wide, and each table as LaTeX.
// They are named after their titles, but the first table is table.tex.
func (p Page) Files(inches float64) (files []folder.File) {
	taken := map[string]bool{}
	ruler := newPDF(1, 1)
	paper := medium{inches * 72 / unit, min(inches*72/unit/2, 300), func(text string) float64 { return ruler.GetStringWidth(basic(text)) / unit }}
	for _, chart := range p.Charts {
		if c := chart.draw(paper); c != nil {
			name := fileName(c.title, taken)
			files = append(files, folder.File{Name: name + ".pdf", Write: c.writePDF}, folder.File{Name: name + ".svg", Write: c.writeSVG})
		}
	}
	clear(taken)
	for _, t := range p.Tables {
		if len(t.Rows) == 0 {
			continue
		}
		if len(taken) == 0 {
			t.Title = "table"
		}
		t.Title, _, _ = strings.Cut(t.Title, ",")
		files = append(files, folder.File{Name: fileName(t.Title, taken) + ".tex", Write: t.show().writeBooktabs})
	}
	return files
}

func fileName(title string, taken map[string]bool) string {
	base := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(title), "-")
	base = cmp.Or(strings.Trim(base[:min(len(base), 100)], "-"), "figure")
	name := base
	for n := 2; taken[name]; n++ {
		name = base + "-" + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}

// basic keeps text to Unicode's first plane, beyond which fpdf cannot write.
func basic(text string) string {
	return strings.Map(func(r rune) rune { return min(r, '\ufffd') }, clip(text, maxTip))
}

// font returns a copy, since fpdf writes into the one that it is given.
func font() []byte { return bytes.Clone(liberationsansregular.TTF) }

func newPDF(width, height float64) *fpdf.Fpdf {
	pdf := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: width, Ht: height}})
	// A fixed date and order give the same bytes on every run.
	pdf.SetCreationDate(time.Unix(0, 0).UTC())
	pdf.SetModificationDate(time.Unix(0, 0).UTC())
	pdf.SetCatalogSort(true)
	pdf.SetCreator(Signature, false)
	pdf.AddUTF8FontFromBytes(fontName, "", font())
	pdf.SetFont(fontName, "", fontSize*unit)
	return pdf
}

func (c *canvas) writePDF(w io.Writer) error {
	pdf := newPDF(c.width*unit, c.height*unit)
	pdf.AddPage()
	pdf.SetLineJoinStyle("round")
	for _, s := range c.shapes {
		if s.faint < 1 {
			s.drawOn(pdf)
		}
	}
	return pdf.Output(w)
}

// use returns how a path is then to be drawn.
func (p paint) use(pdf *fpdf.Fpdf) (style string) {
	rgb, _ := strconv.ParseUint(strings.TrimPrefix(p.colour, "#"), 16, 24) // ink is no number, and so black
	r, g, b := int(rgb>>16), int(rgb>>8&0xff), int(rgb&0xff)
	if pdf.SetAlpha(1-p.faint, "Normal"); p.width == 0 {
		pdf.SetFillColor(r, g, b)
		return "F"
	}
	var dashes []float64
	for _, length := range p.dashes {
		dashes = append(dashes, length*unit)
	}
	pdf.SetDrawColor(r, g, b)
	pdf.SetLineWidth(p.width * unit)
	pdf.SetDashPattern(dashes, 0)
	return "D"
}

func (s shape) drawOn(pdf *fpdf.Fpdf) {
	style, x, y := s.use(pdf), s.at[0].x*unit, s.at[0].y*unit
	switch s.kind {
	case words:
		text := basic(s.text)
		if pdf.TransformBegin(); s.upright {
			pdf.TransformRotate(90, x, y)
		}
		pdf.Text(x-pdf.GetStringWidth(text)*map[string]float64{"middle": 0.5, "end": 1}[s.anchor], y, text)
		pdf.TransformEnd()
	case rect:
		pdf.Rect(x, y, s.at[1].x*unit, s.at[1].y*unit, style)
	case circle:
		pdf.Circle(x, y, s.at[1].x*unit, style)
	default:
		pdf.MoveTo(x, y)
		for _, p := range s.at[1:] {
			pdf.LineTo(p.x*unit, p.y*unit)
		}
		if s.kind == polygon {
			pdf.ClosePath()
		}
		pdf.DrawPath(style)
	}
}

// writeSVG embeds the letters that the chart uses.
func (c *canvas) writeSVG(w io.Writer) error {
	var letters strings.Builder
	for _, s := range c.shapes {
		if s.kind == words {
			letters.WriteString(basic(s.text))
		}
	}
	ground := fmt.Sprintf(`<style>@font-face{font-family:"Liberation Sans";src:url(data:font/ttf;base64,%s)}</style><rect width="100%%" height="100%%" fill="#fff"/>`,
		base64.StdEncoding.EncodeToString(fpdf.UTF8CutFont(font(), letters.String())))
	size := fmt.Sprintf(`width="%.2fpt" height="%.2fpt"`, c.width*unit, c.height*unit)
	_, err := fmt.Fprintf(w, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<?tonnage %s?>\n%s\n", Signature, c.svg(size, "'Liberation Sans'", ground, false))
	return err
}
