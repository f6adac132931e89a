package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Count writes a whole number with its thousands apart.
func Count(n int) string { return humanize.Comma(int64(n)) }

// NumberOf writes a count of things, such as "2 hosts".
func NumberOf(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return Count(n) + " " + thing + "s"
}

// Figure rounds a number to three digits, keeping all before the point. Nothing
// but zero comes out as "0".
func Figure(x float64) string {
	switch size := math.Abs(x); {
	case size == 0:
		return "0"
	case size < 0.001 || size >= 1e15:
		return strconv.FormatFloat(x, 'e', 1, 64)
	case size >= 99.95:
		return humanize.Comma(int64(math.Round(x)))
	}
	return fmt.Sprintf("%#.3g", x)
}

// small is a Figure that keeps three digits however near zero it is.
func small(x float64) string {
	if x != 0 && math.Abs(x) < 0.001 {
		return strconv.FormatFloat(x, 'e', 2, 64)
	}
	return Figure(x)
}

// exactPercent is for shares that are compared although they are all tiny.
func exactPercent(share float64) string { return small(100*share) + "%" }

// amount is a Figure that shows no decimals where it has none.
func amount(x float64) string {
	whole, decimals, _ := strings.Cut(Figure(x), ".")
	if strings.Trim(decimals, "0") == "" {
		return whole
	}
	return Figure(x)
}

// Percent writes a share. One too small to show is told apart from none.
func Percent(share float64) string {
	switch size := math.Abs(share); {
	case size == 0:
		return "0%"
	case size < 0.0001 && share > 0:
		return "<0.01%"
	case size < 0.1:
		return fmt.Sprintf("%.2f%%", 100*share)
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// Span writes seconds in the largest unit that they fill twice.
func Span(seconds float64) string {
	switch {
	case seconds >= 2*86400:
		return Figure(seconds/86400) + " days"
	case seconds >= 2*3600:
		return Figure(seconds/3600) + " h"
	case seconds >= 2*60:
		return Figure(seconds/60) + " min"
	}
	return Figure(seconds) + " s"
}
