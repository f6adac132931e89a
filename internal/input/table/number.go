package table

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tonnage/tonnage/internal/input/units"
)

// Number returns the cell as [units.Number] reads it.
func (r *Reader) Number(col int) float64 {
	if number, ok := units.PlainNumber(r.bare(col)); ok {
		return number
	}
	return Parse(r, col, units.Number)
}

// bare returns the cell if, were it only digits and a point, that would be its [Reader.Value].
func (r *Reader) bare(col int) string {
	if f := &r.fields[col]; f.unit == "" && r.pointIsDecimal {
		return r.rows.cell(f.at)
	}
	return ""
}

// Int returns the cell as [units.Int] reads it.
func (r *Reader) Int(col int) int64 { return Parse(r, col, units.Int) }

// Cores returns the cell in millionths of a core.
func (r *Reader) Cores(col int) int64 {
	if millionths, ok := units.PlainTimes(r.bare(col), 6); ok {
		return millionths
	}
	return Parse(r, col, units.Cores)
}

// Bytes returns the cell in bytes. A bare number is GiB.
func (r *Reader) Bytes(col int) int64 { return Parse(r, col, units.Bytes) }

// Memory is Bytes for memory, whose MB and GB are binary.
func (r *Reader) Memory(col int) int64 { return Parse(r, col, units.Memory) }

// Bandwidth returns the cell in bits a second.
func (r *Reader) Bandwidth(col int) int64 { return Parse(r, col, units.Bandwidth) }

// Duration returns the cell as [units.Duration] reads it.
func (r *Reader) Duration(col int) time.Duration { return Parse(r, col, units.Duration) }

// Share returns the cell as [units.Share] reads it.
func (r *Reader) Share(col int) float64 { return Parse(r, col, units.Share) }

// Parse gives a cell's [Reader.Value] to parse, and records any error. An empty
// cell is an error.
func Parse[T any](r *Reader, col int, parse func(string) (T, error)) (value T) {
	text := r.Value(col)
	if text == "" {
		r.Fail(col, "the cell is empty: give it a value")
		return value
	}
	value, err := parse(text)
	if err != nil {
		r.Fail(col, "%w", err)
	}
	return value
}

// Value returns the cell as package units reads it: a leading number has a
// decimal point and no grouping, and a bare one gets the header's unit.
func (r *Reader) Value(col int) string {
	f := &r.fields[col]
	cell := r.rows.cell(f.at)
	if f.unit == "" && isPlain(cell, r.pointIsDecimal) {
		return cell
	}
	// Readers often ask twice: for a cell's notation, and then for its amount.
	if f.line != r.rows.line || r.err != nil {
		if f.value, f.line = r.normalise(col, cell), r.rows.line; r.err != nil {
			f.line = 0
		}
	}
	return f.value
}

func (r *Reader) normalise(col int, cell string) string {
	f := &r.fields[col]
	if rest, ok := strings.CutPrefix(cell, "−"); ok {
		cell = "-" + rest
	}
	if number, rest := cutNumber(cell); !isPlain(number, r.pointIsDecimal) {
		cell = r.respell(col, number) + rest
	}
	if f.unit != "" && accepts(units.Number, cell) {
		return cell + " " + f.unit
	}
	return cell
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isPlain(s string, pointIsDecimal bool) bool {
	for i := range len(s) {
		if !isDigit(s[i]) && (s[i] != '.' || !pointIsDecimal) {
			return false
		}
	}
	return true
}

// spacers group digits and are never a decimal mark.
const spacers = " '’\u00a0\u202f\u2009"

// cutNumber splits a cell after its leading sign, digits and marks.
func cutNumber(cell string) (number, rest string) {
	rest = trimStart(trimStart(cell, isSign), inNumber)
	if rest != "" && rest[0] >= utf8.RuneSelf {
		rest = strings.TrimLeft(rest, "0123456789.,"+spacers)
	}
	if number = cell[:len(cell)-len(rest)]; number != "" && !isDigit(number[len(number)-1]) {
		number = strings.TrimRight(number, spacers)
	}
	return number, cell[len(number):]
}

func isSign(c byte) bool   { return c == '+' || c == '-' }
func inNumber(c byte) bool { return isDigit(c) || c == '.' || c == ',' || c == ' ' || c == '\'' }

func trimStart(s string, drop func(byte) bool) string {
	for s != "" && drop(s[0]) {
		s = s[1:]
	}
	return s
}

// evidence records which of two readings some cells allow alone.
type evidence uint8

const (
	forFirst evidence = 1 << iota
	forSecond
)

func evidenceOf(first, second bool) evidence {
	switch {
	case first && !second:
		return forFirst
	case second && !first:
		return forSecond
	}
	return 0
}

// The evidence on decimal marks.
const (
	forPoint = forFirst
	forComma = forSecond
)

// readings returns a number as read with a decimal point and with a decimal
// comma. A reading that does not fit is empty.
func readings(number string) (point, comma string) {
	return reading(number, ".", ","), reading(number, ",", ".")
}

func reading(number, decimal, group string) string {
	whole, fraction, marked := strings.Cut(number, decimal)
	digits := strings.TrimLeft(whole, "+-")
	if !isPlain(fraction, false) {
		return ""
	}
	if isPlain(digits, false) {
		return strings.Replace(number, decimal, ".", 1)
	}
	if at := strings.IndexAny(digits, spacers); at >= 0 {
		group = string([]rune(digits[at:])[0])
	}
	if !wellGrouped(strings.Split(digits, group), group == ",") {
		return ""
	}
	if whole = strings.ReplaceAll(whole, group, ""); marked {
		return whole + "." + fraction
	}
	return whole
}

// wellGrouped accepts groups of three digits and, with pairs, India's 12,34,567.
func wellGrouped(groups []string, pairs bool) bool {
	for i, group := range groups {
		fits := len(group) == 3 || pairs && len(group) == 2 && i < len(groups)-1
		if i == 0 {
			fits = group != "" && len(group) <= 3 && group[0] != '0'
		}
		if !fits || !isPlain(group, false) {
			return false
		}
	}
	return true
}

// respell returns a number with a decimal point and no grouping. What is no
// number in either notation stays as it is, for its parser to refuse.
func (r *Reader) respell(col int, number string) string {
	point, comma := readings(number)
	switch {
	case point == "" && comma == "":
		return number
	case point == "":
		return comma
	case comma == "", point == comma, point == number && r.pointIsDecimal:
		return point
	}
	switch marks := r.marks(col); {
	case marks == forComma:
		return comma
	case marks == forPoint, marks == 0 && point == number && r.rows.separator == ',' && !r.fromSheet:
		return point
	}
	whole, fraction := comma, point
	if point != number {
		whole, fraction = point, comma
	}
	r.Fail(col, "%q may have a thousands separator or a decimal mark, and the file does not settle which: write %s or %s0", number, whole, fraction)
	return number
}

// marks returns what the column shows of its decimal mark or, if that is
// nothing, what the other columns of numbers show.
func (r *Reader) marks(col int) (marks evidence) {
	if !r.surveyed {
		r.survey()
	}
	if own := r.fields[col].marks; own != 0 {
		return own
	}
	for i := range r.fields {
		if !r.fields[i].isText {
			marks |= r.fields[i].marks
		}
	}
	return marks
}

func (r *Reader) survey() {
	r.surveyed = true
	for rows := r.start.fork(); rows.next(); {
		for i := range r.fields {
			f := &r.fields[i]
			if cell := rows.cell(f.at); !isPlain(cell, false) {
				number, _ := cutNumber(cell)
				point, comma := readings(number)
				f.marks |= evidenceOf(point != "", comma != "")
			}
		}
	}
}
