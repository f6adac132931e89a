package script

import (
	"fmt"
	"time"
)

type sort uint8

const (
	none sort = iota
	number
	whole
	truth
	other
)

// Value is what a policy reads, in no language's terms. The zero value is None.
type Value struct {
	sort   sort
	number float64
	// other is a string, *object, objects, series, []string, map[string]string or map[string]float64.
	other any
}

// series is a list of numbers.
type series []float64

// objects is a list of objects of one kind.
type objects struct {
	kind    *Kind
	indices []int
}

// Number returns a number that may have a fraction.
func Number(x float64) Value { return Value{sort: number, number: x} }

// Whole returns an integer.
func Whole(n int) Value { return Value{sort: whole, number: float64(n)} }

// Bool returns True or False.
func Bool(is bool) Value {
	if is {
		return Value{sort: truth, number: 1}
	}
	return Value{sort: truth}
}

// Text returns a string.
func Text(s string) Value { return Value{sort: other, other: s} }

// Seconds returns a time as policies see it.
func Seconds(d time.Duration) Value { return Number(d.Seconds()) }

// Numbers returns a list, which the caller must not change.
func Numbers(list []float64) Value { return Value{sort: other, other: series(list)} }

// A foreign is what a policy gave that is no object, number, string, bool or None.
type foreign struct{ sort, text string }

// typeOf names the type of what a policy gave.
func typeOf(given any) string {
	switch v := given.(type) {
	case nil:
		return "NoneType"
	case float64:
		return "float"
	case *object:
		return v.kind.Name
	case foreign:
		return v.sort
	}
	return fmt.Sprintf("%T", given)
}

// textOf shows what a policy gave.
func textOf(given any) string {
	switch v := given.(type) {
	case nil:
		return "None"
	case string:
		return fmt.Sprintf("%q", v)
	case foreign:
		return v.text
	}
	return fmt.Sprint(given)
}

// Time reads the seconds that a policy gives.
func Time(given any) (time.Duration, error) {
	seconds, ok := given.(float64)
	if n, isInt := given.(int); isInt {
		seconds, ok = float64(n), true
	}
	if !ok || !(seconds >= 0 && seconds < 8e9) {
		return 0, fmt.Errorf("got %.40s, want a time in seconds from 0", textOf(given))
	}
	return time.Duration(seconds*1e9 + 0.5), nil
}
