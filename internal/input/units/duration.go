package units

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const day = 24 * time.Hour

var spans = map[string]time.Duration{
	"ns": time.Nanosecond, "us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond,
	"ms": time.Millisecond, "msec": time.Millisecond, "millisecond": time.Millisecond, "milliseconds": time.Millisecond,
	"s": time.Second, "sec": time.Second, "secs": time.Second, "second": time.Second, "seconds": time.Second,
	"m": time.Minute, "min": time.Minute, "mins": time.Minute, "minute": time.Minute, "minutes": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hrs": time.Hour, "hour": time.Hour, "hours": time.Hour,
	"d": day, "day": day, "days": day,
	"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
}

// clock matches hh:mm:ss, led by days as Slurm ("2-") or Python ("2 days, ") writes them.
var clock = regexp.MustCompile(`^(?:(\d+)(?:-| days?,? ))?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$`)

// Duration parses bare seconds, terms such as "1h 30m" or "2d", hh:mm:ss or
// d-hh:mm:ss, to the nearest nanosecond.
func Duration(s string) (time.Duration, error) {
	if nanoseconds, ok := PlainTimes(s, 9); ok {
		return time.Duration(nanoseconds), nil
	}
	if d, rest, ok := cut(s); ok && rest == "" {
		return addTerm(s, 0, d, time.Second)
	}
	terms := strings.TrimSpace(s)
	if strings.Contains(terms, ":") {
		terms = clock.ReplaceAllString(terms, "0${1}d${2}h${3}m${4}s")
	}
	var total time.Duration
	for {
		d, rest, ok := cut(terms)
		terms = strings.TrimLeftFunc(rest, unicode.IsLetter)
		unit := spans[strings.ToLower(rest[:len(rest)-len(terms)])]
		if !ok || unit == 0 {
			return 0, errNot(s, aDuration)
		}
		var err error
		if total, err = addTerm(s, total, d, unit); err != nil || terms == "" {
			return total, err
		}
	}
}

// addTerm returns total + d x unit. Its errors name s.
func addTerm(s string, total time.Duration, d decimal, unit time.Duration) (time.Duration, error) {
	if d.negative() {
		return 0, errNegative(s)
	}
	term, lost, ok := d.times(int64(unit))
	if !ok || term >= math.MaxInt64-int64(total) {
		return 0, errTooLarge(s)
	}
	if lost == halfOrMore {
		term++
	}
	return total + time.Duration(term), nil
}

// Seconds writes d as the shortest decimal number of seconds that is exact.
func Seconds(d time.Duration) string {
	text, size := make([]byte, 0, 24), uint64(d)
	if d < 0 {
		text, size = append(text, '-'), -size
	}
	text = strconv.AppendUint(text, size/1e9, 10)
	if fraction := size % 1e9; fraction != 0 {
		// The extra leading 1 keeps the zeros after the point, and then becomes the point.
		point := len(text)
		text = strconv.AppendUint(text, 1e9+fraction, 10)
		text[point] = '.'
		for text[len(text)-1] == '0' {
			text = text[:len(text)-1]
		}
	}
	return string(text)
}
