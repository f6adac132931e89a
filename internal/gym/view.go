// Package gym puts the decisions of scheduling, placement and consolidation to a learning
// agent, as tables of numbers with a row for each action.
//
// Each decider has one policy that does so. In an environment it hands each table to the
// trainer, and as the policy "agent" to a function in Python, so both see the same.
package gym

import (
	"slices"
)

// A view is one decision. Every value is from 0 to 1, and the row of a forbidden action may be blank.
type view struct {
	columns int
	values  []float32
	mask    []bool
}

// A chooser answers a view with the index of a row.
type chooser func(v *view) (action int, err error)

func (v *view) clear(rows, columns int) {
	v.columns = columns
	v.values, v.mask = append(v.values[:0], make([]float32, rows*columns)...), append(v.mask[:0], make([]bool, rows)...)
}

// set fills the cells of a row from a column on.
func (v *view) set(row, column int, values ...float64) {
	cells := v.values[row*v.columns+column : (row+1)*v.columns]
	for i, value := range values {
		if value >= 1 {
			cells[i] = 1
		} else if value > 0 { // NaN stays 0.
			cells[i] = float32(value)
		}
	}
}

// ask returns an action that the mask allows: the one chosen, or else the first.
func (v *view) ask(choose chooser) (int, error) {
	action, err := choose(v)
	if action < 0 || action >= len(v.mask) || !v.mask[action] {
		action = slices.Index(v.mask, true)
	}
	return action, err
}

type number interface{ ~int | ~int64 | ~float64 }

func share[T number](part, whole T) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// against takes an amount of any size to between 0 and 1, where a half means that it equals the other.
func against[T number](amount, other T) float64 {
	return share(float64(max(amount, 0)), float64(max(amount, 0))+float64(other))
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
