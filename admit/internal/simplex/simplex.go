// Package simplex solves small packing programmes: the most of c·x with Ax <= b and each x between
// two bounds, where nothing in A or x is negative. It is the dual simplex method on a dense tableau, so
// that a programme with other bounds or one more row starts from the last answer, which Gonum's cannot.
// Products are wrapped in float64() so that no processor fuses them into a sum.
package simplex

import (
	"math"
	"slices"
)

// Term is one coefficient of a row.
type Term struct {
	Column int
	Factor float64
}

// Programme numbers its variables with the columns first, and then each row's slack.
type Programme struct {
	// Low and High may be changed between solutions, as long as x = Low keeps every row.
	Low, High []float64
	// X is the last solution.
	X []float64
	// Work counts the cells of the tableau that have been changed or read.
	Work int

	gains []float64
	rows  [][]Term
	// Row i of the tableau says how far basic[i] falls as each of free rises.
	tableau     [][]float64
	basic, free []int
	// reduced is what the objective gains as each of free rises.
	reduced []float64
	pivots  int
	steps   []step
}

type step struct {
	column int
	ratio  float64
}

const (
	tolerance = 1e-7
	// After this many pivots the tableau is built afresh, before rounding errors add up.
	mostPivots = 3000
)

// New returns a programme with no rows, whose columns lie between 0 and 1.
func New(gains []float64) *Programme {
	n := len(gains)
	p := &Programme{gains: gains, Low: make([]float64, n), High: slices.Repeat([]float64{1}, n), X: make([]float64, n)}
	p.reset()
	return p
}

// AddRow requires that some terms add up to at most 1.
func (p *Programme) AddRow(terms []Term) {
	p.rows = append(p.rows, terms)
	p.Low, p.High, p.X = append(p.Low, 0), append(p.High, 1), append(p.X, 0)
	p.enter(len(p.rows) - 1)
}

func (p *Programme) reset() {
	p.tableau, p.basic, p.free, p.reduced, p.pivots = nil, nil, nil, slices.Clone(p.gains), 0
	for column := range p.gains {
		p.free = append(p.free, column)
	}
	for row := range p.rows {
		p.enter(row)
	}
}

// enter puts a row into the tableau, with its slack basic.
func (p *Programme) enter(row int) {
	factors, line, slack := make([]float64, len(p.X)), make([]float64, len(p.free)), 1.0
	for _, t := range p.rows[row] {
		factors[t.Column], slack = t.Factor, slack-float64(t.Factor*p.X[t.Column])
	}
	for j, v := range p.free {
		line[j] = factors[v]
	}
	for i, v := range p.basic {
		p.subtract(line, p.tableau[i], factors[v])
	}
	p.tableau, p.basic, p.X[len(p.gains)+row] = append(p.tableau, line), append(p.basic, len(p.gains)+row), slack
}

func (p *Programme) subtract(line, other []float64, times float64) {
	if times == 0 {
		return
	}
	p.Work += len(line)
	for j, cell := range other[:len(line)] {
		line[j] -= float64(times * cell)
	}
}

// shift sets a variable that is not basic, and has the basic ones follow.
func (p *Programme) shift(column int, to float64) {
	if by := to - p.X[p.free[column]]; by != 0 {
		p.X[p.free[column]] = to
		p.Work += 2 * len(p.basic)
		for i, v := range p.basic {
			p.X[v] -= float64(by * p.tableau[i][column])
		}
	}
}

// Solve goes on until X is the best, or the objective is known to be below a floor.
func (p *Programme) Solve(floor float64) {
	if p.pivots > mostPivots {
		p.reset()
	}
	for j, v := range p.free {
		if p.reduced[j] > tolerance || p.reduced[j] >= -tolerance && p.X[v] >= p.High[v] {
			p.shift(j, p.High[v])
		} else {
			p.shift(j, p.Low[v])
		}
	}
	// The limit ends any cycle. The bound holds wherever the method stops.
	for range 10 * len(p.X) {
		row, worst, value := -1, tolerance, 0.0
		for i, v := range p.basic {
			if excess := max(p.Low[v]-p.X[v], p.X[v]-p.High[v]); excess > worst {
				row, worst = i, excess
			}
		}
		for column, gain := range p.gains {
			value += float64(gain * p.X[column])
		}
		if p.Work += 4 * len(p.X); row < 0 || value < floor || !p.leave(row, worst) {
			return
		}
	}
}

// leave takes a row's variable to the bound that it is past. Variables that are too small to
// make up for that just go to their other bound.
func (p *Programme) leave(row int, excess float64) bool {
	v, line := p.basic[row], p.tableau[row]
	sign, target := 1.0, p.High[v]
	if p.X[v] < p.Low[v] {
		sign, target = -1, p.Low[v]
	}
	p.steps = p.steps[:0]
	for j, u := range p.free {
		if cell := sign * line[j]; cell > tolerance && p.X[u] < p.High[u] || cell < -tolerance && p.X[u] > p.Low[u] {
			p.steps = append(p.steps, step{j, (math.Abs(p.reduced[j]) + 1e-10) / math.Abs(cell)})
		}
	}
	for len(p.steps) > 0 {
		first := 0
		for k := range p.steps {
			if p.steps[k].ratio < p.steps[first].ratio {
				first = k
			}
		}
		j := p.steps[first].column
		u := p.free[j]
		if excess -= math.Abs(line[j]) * (p.High[u] - p.Low[u]); excess <= tolerance || len(p.steps) == 1 {
			p.shift(j, p.X[u]+(p.X[v]-target)/line[j])
			p.X[v] = target
			p.pivot(row, j)
			return true
		}
		p.shift(j, p.Low[u]+p.High[u]-p.X[u])
		p.steps = slices.Delete(p.steps, first, first+1)
	}
	return false
}

func (p *Programme) pivot(row, column int) {
	line := p.tableau[row]
	inverse := 1 / line[column]
	for j := range line {
		line[j] *= inverse
	}
	line[column] = inverse
	eliminate := func(other []float64) {
		times := other[column]
		if other[column] = 0; math.Abs(times) > 1e-11 {
			p.subtract(other, line, times)
		}
	}
	for i, other := range p.tableau {
		if i != row {
			eliminate(other)
		}
	}
	eliminate(p.reduced)
	p.basic[row], p.free[column], p.pivots = p.free[column], p.basic[row], p.pivots+1
}

// Bound returns a value that no x exceeds, and fills in what each column gains beyond its rows' prices.
// It is worked out from the rows as they were given, so it holds whatever errors the tableau has.
func (p *Programme) Bound(profits []float64) float64 {
	copy(profits, p.gains)
	bound, magnitude := 0.0, 0.0
	for j, v := range p.free {
		if price := -p.reduced[j]; v >= len(p.gains) && price > 0 {
			bound += price
			for _, t := range p.rows[v-len(p.gains)] {
				profits[t.Column] -= float64(price * t.Factor)
			}
			p.Work += 2 * len(p.rows[v-len(p.gains)])
		}
	}
	magnitude = bound
	for column, profit := range profits {
		bound += max(float64(profit*p.Low[column]), float64(profit*p.High[column]))
		magnitude += math.Abs(profit)
	}
	return bound + float64(1e-11*magnitude)
}
