package table

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
)

// refuseSpoiltTimes refuses a column of times that would read as seconds, but all look like
// dates in another form. A unit in the header says that they are what they seem.
func (r *Reader) refuseSpoiltTimes() error {
	for _, f := range r.fields {
		if !f.Instant {
			continue
		}
		asSeconds := fmt.Sprintf("or if they are seconds, call the column %q", f.header+" (s)")
		var problem string
		switch {
		case r.all(f.at, cutShort.MatchString):
			problem = "timestamps that a spreadsheet cut to six digits: format them as whole numbers and save again"
		case f.unit != "":
		case r.all(f.at, isCompactDate):
			problem = "dates with no dashes: write them like 2026-01-31 14:30, " + asSeconds
		case r.hasDayNumbers(f.at):
			problem = "a spreadsheet's day numbers: format them as dates and save again, " + asSeconds
		}
		for line, cell := range r.cellsAt(f.at) {
			if problem == "" {
				break
			}
			return fault.At(r.name, line, "column %.60q: its times, such as %.60q, look like %s", f.header, cell, problem)
		}
	}
	return nil
}

func (r *Reader) all(at int, holds func(cell string) bool) bool {
	for _, cell := range r.cellsAt(at) {
		if !holds(cell) {
			return false
		}
	}
	return true
}

var cutShort = regexp.MustCompile(`^1[.,]\d{1,5}E\+(?:09|1\d)$`)

var compactLayouts = []string{"20060102", "02012006", "01022006", "200601", "2006010215", "200601021504", "20060102150405"}

func isCompactDate(cell string) bool {
	cell = strings.TrimSuffix(cell, ".0") // as from a column of floats
	return slices.ContainsFunc(compactLayouts, func(layout string) bool {
		date, err := time.Parse(layout, cell)
		return err == nil && date.Year() >= 1990 && date.Year() < 2100
	})
}

// hasDayNumbers looks for the days since 1900 of 2009 to 2036, or of about a year from 1982
// to 2064. Round numbers, such as 43200 for noon, are seconds.
func (r *Reader) hasDayNumbers(at int) bool {
	first, last, round := math.Inf(1), 0.0, true
	inRange := r.all(at, func(cell string) bool {
		days, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
		first, last = min(first, days), max(last, days)
		round = round && (math.Mod(days, 60) == 0 || math.Mod(days, 100) == 0)
		return err == nil && days >= 30_000 && days < 60_000
	})
	return inRange && !round && (first >= 40_000 && last < 50_000 || last-first < 400)
}
