package page

import (
	"fmt"
	"slices"
)

// These keep a cell at least 5 pixels high and about 3 wide.
const maxHeatRows, maxHeatColumns = 50, 200

// ramp is ten steps of viridis, whose lightness falls evenly, less the end that a dark page would hide.
// In grey, more is darker, and so furthest from a blank.
var ramp = [...]string{"#fde725", "#b5de2b", "#6ece58", "#35b779", "#20a486", "#21918c", "#287c8e", "#31688e", "#3b528b", "#443983"}

// HeatRow is a named row of a heat map. A value below 0 leaves its cell blank.
type HeatRow struct {
	Name   string
	Values []float32
}

// Heat is a heat map. Where there are many rows or columns, it shows the means of neighbours.
type Heat struct {
	Title, X, Note string
	// Value names what the colours show, from 0 to Max, and Blank what an empty cell means.
	Value, Blank string
	Max          float64
	// Scale multiplies the rows' values; 0 means 1.
	Scale float64
	// Edges bounds the columns, so it is one longer than each row.
	Edges []float64
	Rows  []HeatRow
}

func (h Heat) draw(m medium) *canvas {
	if len(h.Rows) == 0 || len(h.Edges) < 2 || !(h.Max > 0) {
		return nil
	}
	c := m.canvas(h.Title, h.Note)
	h.legend(c)
	size := groupSize(len(h.Rows), maxHeatRows)
	groups := slices.Collect(slices.Chunk(h.Rows, size))
	var names []string
	for _, rows := range groups {
		names = append(names, groupName(rows[0].Name, len(rows)))
	}
	if size > 1 {
		c.notes = append(c.notes, fmt.Sprintf("Each row is the mean of up to %d neighbours, with blanks as 0.", size))
	}
	edges := c.rows(names, func(int) float64 { return min(36, c.plotHeight/float64(len(groups))) })
	x := c.xAxis(h.X, extent{low: h.Edges[0], high: h.Edges[len(h.Edges)-1]}, false)
	for i, rows := range groups {
		h.drawRow(c, rows, names[i], x, edges[i], edges[i+1])
	}
	return c
}

func groupSize(items, groups int) int { return (items + groups - 1) / groups }

func groupName(first string, size int) string {
	if size == 1 {
		return first
	}
	return fmt.Sprintf("%s +%d", first, size-1)
}

func (h Heat) legend(c *canvas) {
	x := 8 + c.measure(h.Value) + 20
	if c.text(8, c.top, "start", h.Value); x+14*float64(len(ramp))+63+c.measure(h.Blank) > c.width {
		x, c.top = 20, c.top+17
	}
	c.text(x-4, c.top, "end", "0")
	for _, fill := range ramp {
		c.box(x, c.top-6, 14, 12, fill, "")
		x += 14
	}
	c.text(x+4, c.top, "start", number(h.Max, 3))
	if h.Blank != "" {
		c.add(rect, axisLine, "", xy{x + 44, c.top - 6}, xy{14, 12})
		c.text(x+63, c.top, "start", h.Blank)
	}
	c.top += 22
}

// drawRow draws each run of cells of one colour as one box.
func (h Heat) drawRow(c *canvas, rows []HeatRow, name string, x scale, top, bottom float64) {
	columns := len(h.Edges) - 1
	step := groupSize(columns, maxHeatColumns)
	for start := 0; start < columns; {
		level, end := h.level(rows, start, start+step), start+step
		for end < columns && h.level(rows, end, end+step) == level {
			end += step
		}
		if left, width := x.at(h.Edges[start]), h.Max/float64(len(ramp)); level >= 0 {
			c.shapes = append(c.shapes, shape{
				kind: rect, at: []xy{{left, top}, {x.at(h.Edges[min(end, columns)]) - left + 0.3, bottom - top + 0.3}}, paint: paint{colour: ramp[level]}, crisp: true,
				text: fmt.Sprintf("%s: %s to %s", clip(name, 2*maxLabel), number(float64(level)*width, 3), number(float64(level+1)*width, 3)),
			})
		}
		start = end
	}
}

// level returns the step of the ramp for a block of cells, or -1 if all are blank.
func (h Heat) level(rows []HeatRow, from, to int) int {
	sum, cells, blank := 0.0, 0, true
	for _, row := range rows {
		for _, value := range row.Values[min(from, len(row.Values)):min(to, len(row.Values))] {
			if cells++; value >= 0 {
				sum, blank = sum+float64(value), false
			}
		}
	}
	if blank {
		return -1
	}
	if h.Scale != 0 {
		sum *= h.Scale
	}
	return int(min(sum/float64(cells)/h.Max*float64(len(ramp)), float64(len(ramp)-1)))
}
