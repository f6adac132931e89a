package main

import (
	"fmt"
	"math"
	"strings"
	"text/tabwriter"
)

// report collects a suite's figures. NaN stands for one that could not be measured.
type report struct {
	rows   []string
	missed int
}

// note adds a figure that has no target of its own.
func (r *report) note(what, format string, args ...any) {
	r.rows = append(r.rows, what+"\t"+fmt.Sprintf(format, args...)+"\t\t")
}

func (r *report) atMost(what string, measured, target float64) {
	r.judge(what, measured, fmt.Sprintf("at most %.10g", target), measured <= target)
}

func (r *report) atLeast(what string, measured, target float64) {
	r.judge(what, measured, fmt.Sprintf("at least %.10g", target), measured >= target)
}

func (r *report) judge(what string, measured float64, target string, met bool) {
	verdict := "yes"
	if !met {
		r.missed++
		verdict = "NO"
	}
	if math.IsNaN(measured) {
		verdict = "not measured"
	}
	figure := fmt.Sprintf("%.4g", measured)
	if math.Abs(measured) >= 1000 {
		figure = fmt.Sprintf("%.0f", measured)
	}
	r.rows = append(r.rows, fmt.Sprintf("%s\t%s\t%s\t%s", what, figure, target, verdict))
}

func (r *report) render(suite string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	// Writing to a Builder cannot fail.
	_, _ = fmt.Fprintf(w, "%s\tmeasured\ttarget\tmet\n%s\n", suite, strings.Join(r.rows, "\n"))
	_ = w.Flush()
	return text.String()
}

func (r *report) verdict(suite string) error {
	if r.missed > 0 {
		return fmt.Errorf("%s: %d of its targets are not shown to be met", suite, r.missed)
	}
	return nil
}
