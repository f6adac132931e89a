package table

import (
	"regexp"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/units"
)

// timeKind is how a column gives times. It cannot mix kinds, which have different zeros.
type timeKind uint8

const (
	unseen timeKind = iota
	elapsed
	localDate
	zonedDate
)

func (k timeKind) String() string {
	return [...]string{"nothing", "a bare time", "a date with no time zone", "a date with a time zone"}[k]
}

// The evidence on dates such as 01/02/2026.
const (
	dayFirst   = forFirst
	monthFirst = forSecond
)

// Time returns a cell of seconds, a duration or a date as the time since the
// Unix epoch. A date with no zone is taken as UTC.
func (r *Reader) Time(col int) time.Duration {
	if r.fields[col].times == elapsed {
		if nanoseconds, ok := units.PlainTimes(r.bare(col), 9); ok {
			return time.Duration(nanoseconds)
		}
	}
	if !r.Dated(col) {
		text, negative := strings.CutPrefix(r.Value(col), "-")
		since, err := units.Duration(text)
		if err == nil {
			r.fields[col].times = elapsed
			if negative {
				return -since
			}
			return since
		}
	}
	cell := r.cell(col)
	date, kind := r.date(col, cell)
	switch f := &r.fields[col]; {
	case kind == unseen && (cell == "" || f.unit != "" && accepts(units.Number, cell) && !r.Dated(col)):
		return r.Duration(col) // which words the error
	case kind == unseen && r.Dated(col):
		r.Fail(col, "%.60q is not a date, as the rows above are: write it like 2026-01-31 14:30 or 2026-01-31T14:30:00+01:00", cell)
	case kind == unseen:
		r.Fail(col, "%.60q is not a time: write it like 90 (seconds), 5m, 01:30:00, 2026-01-31 14:30 or 2026-01-31T14:30:00+01:00", cell)
	case f.times != unseen && f.times != kind:
		r.Fail(col, "%.60q is %s, but a row above has %s: write them all one way", cell, kind, f.times)
	case date.Year() < 1700 || date.Year() > 2200:
		r.Fail(col, "%.60q is outside the years 1700 to 2200", cell)
	default:
		f.times = kind
		return time.Duration(date.UnixNano())
	}
	return 0
}

// Dated reports whether the cells that Time has read in the column are dates.
func (r *Reader) Dated(col int) bool { return r.fields[col].times >= localDate }

var (
	// dateParts matches a date in capitals: its day, clock, AM or PM, and zone.
	dateParts = regexp.MustCompile(`^(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? )?(.+?)` +
		`(?:(?:T|,? (?:AT )?)(?:(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)?) ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?(?: UTC)?)?$`)
	ordinal = regexp.MustCompile(`(\d)(?:ST|ND|RD|TH)`)
	// eitherOrder matches the days that some countries start with the month.
	eitherOrder = regexp.MustCompile(`^\d\d?(?:/\d\d?/\d\d|[/-]\d\d?[/-]\d{4})$`)
	dotted      = regexp.MustCompile(`^\d\d?\. ?\d\d?\. ?\d+$`)

	dayFirstLayouts   = []string{"2 1 2006", "2 1 06"}
	monthFirstLayouts = []string{"1 2 2006", "1 2 06"}
	plainLayouts      = []string{
		"2006 1 2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2", "2 Jan 06", "Jan 2 06",
	}
)

func splitDate(cell string) (day, clock, half, zone string) {
	parts := dateParts.FindStringSubmatch(strings.Join(strings.Fields(strings.ToUpper(cell)), " "))
	if parts == nil {
		return "", "", "", ""
	}
	return parts[1], parts[2], parts[3], parts[4]
}

// date reads a cell as a date. The kind is unseen if it is not one.
func (r *Reader) date(col int, cell string) (time.Time, timeKind) {
	f := &r.fields[col]
	if f.spelling.layout != "" {
		if date, err := time.Parse(f.spelling.layout, cell); err == nil {
			return date.UTC(), f.spelling.kind
		}
	}
	date, kind := r.anyDate(col, cell)
	if kind != unseen && f.spelling.kind == unseen {
		f.spelling = spelling{layoutOf(cell, date, f.order), kind}
	}
	return date, kind
}

// spelling is how a column's first date is written. Later ones are tried that way
// first, which reads a table five times faster than taking them apart.
type spelling struct {
	layout string
	kind   timeKind
}

// layoutOf returns a layout that reads the cell as that date, or "" if no common one does.
func layoutOf(cell string, date time.Time, order evidence) string {
	days := []string{"2006-1-2", "2006/1/2", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006", "Mon, 2 Jan 2006"}
	switch order {
	case dayFirst:
		days = append(days, "2/1/2006", "2-1-2006", "2/1/06")
	case monthFirst:
		days = append(days, "1/2/2006", "1-2-2006", "1/2/06")
	}
	for _, day := range days {
		for _, clock := range []string{"", " 15:04", " 15:04:05", "T15:04", "T15:04:05", " 3:04 PM", " 3:04:05 PM"} {
			for _, zone := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " UTC", " GMT"} {
				if parsed, err := time.Parse(day+clock+zone, cell); err == nil && parsed.Equal(date) {
					return day + clock + zone
				}
			}
		}
	}
	return ""
}

func (r *Reader) anyDate(col int, cell string) (time.Time, timeKind) {
	day, clock, half, zone := splitDate(cell)
	layouts := plainLayouts
	switch {
	case dotted.MatchString(day):
		layouts = dayFirstLayouts
	case eitherOrder.MatchString(day):
		layouts = r.layouts(col, day)
	}
	date, ok := parseDay(day, layouts)
	sinceMidnight, clockOK := parseClock(clock, half, zone)
	switch {
	case !ok || !clockOK:
		return date, unseen
	case zone != "":
		return date.Add(sinceMidnight), zonedDate
	}
	return date.Add(sinceMidnight), localDate
}

func parseDay(day string, layouts []string) (time.Time, bool) {
	if strings.ContainsAny(day, "TD") {
		day = strings.Replace(ordinal.ReplaceAllString(day, "$1"), "SEPT ", "SEP ", 1)
	}
	day = strings.Join(strings.FieldsFunc(day, func(c rune) bool { return strings.ContainsRune(" ,./-", c) }), " ")
	for _, layout := range layouts {
		if date, err := time.Parse(layout, day); err == nil {
			return date, true
		}
	}
	return time.Time{}, false
}

// parseClock returns the time since midnight in UTC.
func parseClock(clock, half, zone string) (time.Duration, bool) {
	if clock == "" {
		return 0, true
	}
	if strings.Count(clock, ":") == 1 {
		clock += ":00"
	}
	layout := "15:04:05Z0700"
	if half != "" {
		layout = "3:04:05PMZ0700"
	}
	offset := "Z"
	if strings.ContainsAny(zone, "+-") {
		offset = (strings.Replace(zone, ":", "", 1) + "00")[:len("+0100")]
	}
	parsed, err := time.Parse(layout, clock+half+offset)
	return parsed.Sub(time.Date(0, time.January, 1, 0, 0, 0, 0, time.UTC)), err == nil
}

// layouts returns how to read a day such as 01/02/2026, going by the whole column.
func (r *Reader) layouts(col int, day string) []string {
	f := &r.fields[col]
	if f.order == 0 {
		f.order = r.orderOf(f.at)
	}
	switch f.order {
	case dayFirst:
		return dayFirstLayouts
	case monthFirst:
		return monthFirstLayouts
	case 0:
		r.Fail(col, "%q may start with the day or the month, and no date in the file settles which: write dates like 2026-01-31", day)
	default:
		r.Fail(col, "some dates start with the day and others with the month: write them all like 2026-01-31")
	}
	return nil
}

// orderOf returns what a column's dates show of their order or, if that is nothing,
// what those of the other columns show.
func (r *Reader) orderOf(at int) evidence {
	order, matters := r.surveyOrder(at)
	switch {
	case !matters:
		return dayFirst
	case order != 0:
		return order
	}
	for _, other := range r.fields {
		if !other.isText && other.at >= 0 && other.at != at {
			shown, _ := r.surveyOrder(other.at)
			order |= shown
		}
	}
	return order
}

func (r *Reader) surveyOrder(at int) (order evidence, matters bool) {
	seen := map[string]bool{}
	for rows := r.start.fork(); rows.next(); {
		if day, _, _ := strings.Cut(rows.cell(at), " "); seen[day] {
			continue
		}
		if day, _, _, _ := splitDate(rows.cell(at)); eitherOrder.MatchString(day) {
			seen[day] = true
			first, firstOK := parseDay(day, dayFirstLayouts)
			second, secondOK := parseDay(day, monthFirstLayouts)
			order |= evidenceOf(firstOK, secondOK)
			matters = matters || !first.Equal(second)
		}
	}
	return order, matters
}
