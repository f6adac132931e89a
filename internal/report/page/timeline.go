package page

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
)

// A timeline with more intervals or tracks than these becomes a heat map.
const maxIntervals, maxTracks = 3000, 300

// Interval is a named stretch of time. Lane and Kind index the lists of its [Timeline].
type Interval struct {
	Name       string
	Lane, Kind int
	Start, End float64
}

// Timeline is a chart of intervals in lanes. Where they are too many to tell apart, it
// shows how many run at once.
type Timeline struct {
	Title, X, Note string
	// Things is what the intervals are, such as "Jobs".
	Things       string
	Lanes, Kinds []string
	// Intervals is read more than once, so that a long list need not be copied.
	Intervals iter.Seq[Interval]
}

func (t Timeline) draw(m medium) *canvas {
	var xs extent
	var few []Interval
	count, used := 0, make([]bool, len(t.Lanes))
	for v := range t.Intervals {
		xs.add(v.Start, v.End)
		if count, used[v.Lane] = count+1, true; count <= maxIntervals {
			few = append(few, v)
		}
	}
	if count == 0 {
		return nil
	}
	xs.add(0)
	var names []string
	rowOf := make([]int, len(t.Lanes))
	for lane, name := range t.Lanes {
		if used[lane] {
			rowOf[lane], names = len(names), append(names, name)
		}
	}
	slices.SortStableFunc(few, func(a, b Interval) int { return cmp.Compare(a.Start, b.Start) })
	trackOf, ends, tracks := stack(few, rowOf, len(names))
	if count > maxIntervals || tracks > maxTracks {
		return t.density(names, rowOf, xs, count).draw(m)
	}
	c := m.canvas(t.Title, t.Note)
	c.legend(t.Kinds, func(i int, x, y float64) { c.box(x, y-5, 22, 10, kindColour(i), "") })
	height := min(18, max(2.5, c.plotHeight/float64(tracks)))
	gap := min(8, 100/float64(len(names)))
	edges := c.rows(names, func(row int) float64 { return float64(len(ends[row]))*height + gap })
	x := c.xAxis(t.X, xs, false)
	for _, y := range edges[:len(names)] {
		c.line(c.left-4, y, c.right, y, gridLine)
	}
	for i, v := range few {
		c.box(x.at(v.Start), edges[rowOf[v.Lane]]+gap/2+float64(trackOf[i])*height, max(x.at(v.End)-x.at(v.Start)-0.6, 0.8), 0.85*height, kindColour(v.Kind),
			fmt.Sprintf("%s: %s to %s", clip(v.Name, 2*maxLabel), number(v.Start, 4), number(v.End, 4)))
	}
	return c
}

// kindColour passes over green, which would make a bad outcome look good.
func kindColour(kind int) string { return [...]string{colour(0), colour(1), colour(4), grey}[kind%4] }

// stack gives each interval, in order of start, the first free track of its row.
func stack(intervals []Interval, rowOf []int, rows int) (trackOf []int, ends [][]float64, tracks int) {
	ends = make([][]float64, rows)
	for _, v := range intervals {
		row := rowOf[v.Lane]
		track := slices.IndexFunc(ends[row], func(end float64) bool { return end <= v.Start })
		if track < 0 {
			track, ends[row], tracks = len(ends[row]), append(ends[row], 0), tracks+1
		}
		ends[row][track], trackOf = v.End, append(trackOf, track)
	}
	return trackOf, ends, tracks
}

// density returns the mean number of intervals that run in a lane, period by period.
func (t Timeline) density(names []string, rowOf []int, xs extent, count int) Heat {
	const columns = maxHeatColumns
	size := groupSize(len(names), maxHeatRows)
	h := Heat{Title: t.Title, X: t.X, Value: t.Things + " at once (mean)", Blank: "none",
		Note: fmt.Sprintf("The %s intervals are too many to draw singly. %s", number(float64(count), 1), t.Note)}
	if size > 1 {
		h.Note += fmt.Sprintf(" Each row is the mean of up to %d neighbours.", size)
	}
	// An interval adds to the differences between columns, so its length costs nothing.
	changes := make([][columns + 2]float64, groupSize(len(names), size))
	width := max(xs.high-xs.low, 1e-300)
	add := func(row int, time, sign float64) {
		at := (time - xs.low) / width * columns
		part := at - float64(int(at))
		changes[row][int(at)] += sign * (1 - part)
		changes[row][int(at)+1] += sign * part
	}
	for v := range t.Intervals {
		add(rowOf[v.Lane]/size, v.Start, 1)
		add(rowOf[v.Lane]/size, v.End, -1)
	}
	for i := range columns + 1 {
		h.Edges = append(h.Edges, xs.low+width*float64(i)/columns)
	}
	for i := range changes {
		lanes, running := min(size, len(names)-i*size), 0.0
		row := HeatRow{Name: groupName(names[i*size], lanes)}
		for _, change := range changes[i][:columns] {
			value := -1.0
			if running += change; running > 1e-7 {
				value = running / float64(lanes)
			}
			row.Values, h.Max = append(row.Values, float32(value)), max(h.Max, value)
		}
		h.Rows = append(h.Rows, row)
	}
	return h
}
