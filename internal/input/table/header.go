package table

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/input/units"
)

// maxName is the length past which a cell is not taken for the name of a column.
const maxName = 80

// separatorLine is how a file tells Excel its separator.
var separatorLine = regexp.MustCompile(`^(?i)"?sep=([\t!#-/:-@^|~])"?[\t\r ,;]*\n`)

// names finds a column's position in the caller's list by the key of its name.
type names map[string]int

func namesOf(columns []Column) names {
	known := names{}
	for col, column := range columns {
		for _, alias := range column.Aliases {
			known[key(alias)] = col
		}
	}
	for col, column := range columns {
		if !column.Family && !column.Rest {
			known[key(column.Name)] = col
		}
	}
	return known
}

// key is a name without what people spell differently.
func key(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || c == '%' {
			return unicode.ToLower(c)
		}
		return -1
	}, name)
}

// find returns the column that a header names, and the unit that follows the name.
func (n names) find(header string) (col int, unit string, ok bool) {
	if len(header) > maxName || !strings.ContainsFunc(header, unicode.IsLetter) {
		return 0, "", false
	}
	if col, ok = n[key(header)]; ok {
		return col, "", true
	}
	for end := len(header) - 1; end > 0; end-- {
		if col, ok = n[key(header[:end])]; ok {
			if unit = unitOf(header[end:]); unit != "" {
				return col, unit, true
			}
		}
	}
	return 0, "", false
}

// unitOf returns the unit in a header's ending, such as " (MiB)", "_mb" or " in ms".
func unitOf(ending string) string {
	bare := strings.TrimLeft(ending, " _-/,")
	unit := strings.Trim(bare, " ()[]")
	unit = strings.TrimPrefix(strings.TrimPrefix(unit, "in "), "in_")
	switch lower := strings.ToLower(unit); {
	case lower == "%", lower == "pct", lower == "percent":
		return "%"
	case len(ending) == 1:
		return "" // a plural, not seconds
	case strings.HasPrefix(bare, "("), strings.HasPrefix(bare, "["), lower == "mhz", lower == "ghz", lower == "utc":
		return unit
	}
	one := "1 " + unit
	if accepts(units.Bytes, one) || accepts(units.Duration, one) || accepts(units.Bandwidth, one) ||
		accepts(units.Cores, one) || accepts(units.Watts, one) {
		return unit
	}
	return ""
}

func accepts[T any](parse func(string) (T, error), s string) bool {
	_, err := parse(s)
	return err == nil
}

// candidate is a line, split at one separator, that may be the header.
type candidate struct {
	scanner
	found    int
	complete bool
}

func (n names) try(rows scanner, columns []Column) candidate {
	c := candidate{scanner: rows}
	if c.split(); c.err != nil {
		return c
	}
	seen := make([]bool, len(columns))
	for _, cell := range c.cells {
		if col, _, ok := n.find(cell); ok && !seen[col] {
			seen[col] = true
			c.found++
		}
	}
	c.complete = c.found > 0
	for col, column := range columns {
		c.complete = c.complete && (seen[col] || !column.Required)
	}
	return c
}

func (c candidate) beats(other candidate) bool {
	if c.complete != other.complete {
		return c.complete
	}
	return c.found > other.found || c.found == 0 && other.found == 0 && len(c.cells) > len(other.cells)
}

// findHeader returns the first line with every required column, or else the likeliest.
func (n names) findHeader(text string, columns []Column) (best candidate) {
	separators, passed := ",;\t|", 0
	if match := separatorLine.FindStringSubmatch(text[:min(len(text), MaxLine)]); match != nil {
		separators, text, passed = match[1], text[len(match[0]):], 1
	}
	for tried := 0; text != "" && tried < MaxTitle && !best.complete; passed++ {
		line, rest, _ := strings.Cut(text, "\n")
		if strings.Trim(line, " \r,;\t|") != "" {
			tried++
			for _, separator := range []byte(separators) {
				c := n.try(scanner{rest: text, separator: separator, passed: passed}, columns)
				if errors.Is(c.err, errLongLine) {
					return c
				}
				if c.beats(best) || best.line == 0 {
					best = c
				}
			}
		}
		text = rest
	}
	return best
}

func (r *Reader) readHeader(text string, columns []Column) error {
	known := namesOf(columns)
	header := known.findHeader(text, columns)
	if header.err != nil {
		return fault.At(r.name, header.line, "%w", header.err)
	}
	if header.line == 0 {
		return fault.Inputf("%s is empty: it needs a header such as %s", r.name, example(columns))
	}
	r.rows, r.header = header.fork(), header.cells
	for len(r.header) > 0 && r.header[len(r.header)-1] == "" {
		r.header = r.header[:len(r.header)-1]
	}
	if len(r.header) > MaxColumns {
		return fault.At(r.name, header.line, "the header has more than %d columns, which is the limit: check the file's line endings", MaxColumns)
	}
	unknown, err := r.bind(known, columns)
	if err != nil {
		return err
	}
	if !header.complete {
		return r.errMissing(columns, unknown)
	}
	r.ignore(unknown)
	return r.checkTitle(text)
}

// bind gives each column its place, and returns the headers left over.
func (r *Reader) bind(known names, columns []Column) (unknown []string, err error) {
	for _, column := range columns {
		r.fields = append(r.fields, field{Column: column, at: -1, header: column.Name})
	}
	for at, header := range r.header {
		col, unit, ok := known.find(header)
		if member, isMember := r.member(header); isMember {
			col, unit, ok = member, "", true
		}
		if rest := slices.IndexFunc(columns, func(c Column) bool { return c.Rest }); !ok && rest >= 0 && header != "" {
			var name string
			name, unit = cutUnit(header)
			col, ok = r.memberOf(rest, name), true
		}
		if !ok || r.fields[col].List && strings.HasPrefix(header, "#") {
			unknown = append(unknown, header)
			continue
		}
		f := &r.fields[col]
		if f.at >= 0 {
			return nil, fault.At(r.name, r.rows.line, "columns %q and %q both give %s: remove or rename one", f.header, header, f.Name)
		}
		if slices.ContainsFunc(f.Units, func(own string) bool { return strings.EqualFold(own, unit) }) {
			unit = ""
		}
		f.at, f.header, f.unit = at, header, unit
	}
	return unknown, nil
}

// member returns the column of a header that belongs to a family, and adds it if it is new.
func (r *Reader) member(header string) (col int, ok bool) {
	prefix, name, _ := strings.Cut(header, ".")
	family := slices.IndexFunc(r.fields, func(f field) bool { return f.Family && strings.EqualFold(f.Name, prefix) })
	if name = strings.TrimSpace(name); family < 0 || name == "" {
		return 0, false
	}
	return r.memberOf(family, name), true
}

// cutUnit splits a header such as "web-1 (%)", and leaves whole one such as "web-1 (prod)".
func cutUnit(header string) (name, unit string) {
	if at := strings.LastIndexAny(header, "(["); at > 0 {
		if unit = unitOf(header[at:]); unit == "%" || unit != "" && accepts(units.Cores, "1 "+unit) {
			return strings.TrimSpace(header[:at]), unit
		}
	}
	return header, ""
}

func (r *Reader) memberOf(family int, name string) (col int) {
	members := r.fields[family].members
	if i := slices.IndexFunc(members, func(m Member) bool { return m.Name == name }); i >= 0 {
		return members[i].Col
	}
	r.fields[family].members = append(members, Member{name, len(r.fields)})
	r.fields = append(r.fields, field{Column: Column{Name: r.fields[family].Name + "." + name}, at: -1})
	return len(r.fields) - 1
}

// ErrNoColumn is wrapped by the error for a header that lacks a required column.
var ErrNoColumn = errors.New("there is no column")

func (r *Reader) errMissing(columns []Column, unknown []string) error {
	problem := "that is known"
	if col := slices.IndexFunc(r.fields, func(f field) bool { return f.Required && f.at < 0 }); col >= 0 {
		problem = strconv.Quote(columns[col].Name)
		if near := suggest.Nearest(columns[col].Name, unknown); near != "" {
			problem += fmt.Sprintf(" (is %.60q meant to be it?)", near)
		}
	}
	return fault.At(r.name, r.rows.line, "%w %s: found %.200q, and need a header such as %s",
		ErrNoColumn, problem, strings.Join(r.header, ", "), example(columns))
}

func example(columns []Column) string {
	var required []string
	for _, column := range columns {
		if column.Required {
			required = append(required, column.Name)
		}
	}
	if len(required) == 0 && len(columns) > 0 {
		return columns[0].Name
	}
	return strings.Join(required, ",")
}

func (r *Reader) ignore(unknown []string) {
	var absent []string
	for _, f := range r.fields {
		if f.at < 0 && !f.Family && !f.Rest && f.Refusal == "" {
			absent = append(absent, f.Name)
		}
	}
	if slices.Contains(unknown, "") && !r.hasNamelessData() {
		unknown = slices.DeleteFunc(unknown, func(header string) bool { return header == "" })
	}
	r.unknown = unknown
	for _, header := range unknown {
		warning := fmt.Sprintf("%s: column %.60q is ignored", r.name, header)
		if near := suggest.Nearest(header, absent); near != "" {
			warning += fmt.Sprintf(": did you mean %q?", near)
		}
		r.ignored = append(r.ignored, warning)
	}
}

// checkTitle refuses to pass over data as if it were a title, as when a file was
// sorted together with its header.
func (r *Reader) checkTitle(text string) error {
	for rows := (scanner{rest: text, separator: r.rows.separator}); rows.next() && rows.line < r.rows.line; {
		numbers := 0
		for _, cell := range rows.cells {
			if cell != "" && isDigit(cell[0]) {
				numbers++
			}
		}
		if len(rows.cells) == len(r.header) && 2*numbers >= len(r.header) && !strings.HasPrefix(rows.cells[0], "#") {
			return fault.At(r.name, rows.line, "this looks like data, but the header is below it on line %d: move the header up", r.rows.line)
		}
	}
	return nil
}

// hasNamelessData tells a column with no header from a margin.
func (r *Reader) hasNamelessData() bool {
	for rows := r.rows.fork(); rows.next(); {
		for at, cell := range rows.cells[:min(len(rows.cells), len(r.header))] {
			if cell != "" && r.header[at] == "" {
				return true
			}
		}
	}
	return false
}
