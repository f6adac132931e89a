package snapshot

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// An object is a JSON object whose keys keep their order.
type object []member

type member struct {
	key   string
	value any
}

// optional adds a key, unless its value is the zero that an absent key reads as.
func optional[T comparable](o *object, key string, value T) {
	var zero T
	o.addIf(value != zero, key, value)
}

func (o *object) addIf(wanted bool, key string, value any) {
	if wanted {
		*o = append(*o, member{key, value})
	}
}

// A page is an object with a line for each key, and rows are a list with a line
// for each item, so that files are easy to read, search and compare.
type (
	page object
	rows []object
	// number is written as it stands.
	number string
)

// encoder streams JSON. The standard one would hold the whole text in memory, has
// no null for NaN, and leaves characters bare that a YAML reader refuses.
type encoder struct {
	*bufio.Writer
	scratch []byte
}

func writePage(w io.Writer, p page) error {
	e := encoder{Writer: bufio.NewWriterSize(w, 64<<10)}
	e.value(p, "\n")
	e.text("\n")
	return e.Flush()
}

// text leaves any error to Flush, which repeats it.
func (e *encoder) text(s string) { _, _ = e.WriteString(s) }

func (e *encoder) value(value any, newline string) {
	switch v := value.(type) {
	case page:
		e.list("{", "}", len(v), newline, func(i int) { e.member(v[i], newline+"  ") })
	case rows:
		e.list("[", "]", len(v), newline, func(i int) { e.value(v[i], "") })
	case object:
		e.list("{", "}", len(v), "", func(i int) { e.member(v[i], "") })
	case []string:
		e.list("[", "]", len(v), "", func(i int) { e.value(v[i], "") })
	case []int:
		e.list("[", "]", len(v), "", func(i int) { e.value(v[i], "") })
	case []float64:
		e.list("[", "]", len(v), "", func(i int) { e.value(v[i], "") })
	case []float32:
		e.series(v)
	case string:
		e.text(quote(v))
	default:
		e.text(fmt.Sprint(v))
	}
}

func (e *encoder) member(m member, newline string) {
	e.text(quote(m.key) + ": ")
	e.value(m.value, newline)
}

func (e *encoder) list(open, shut string, count int, newline string, item func(int)) {
	e.text(open)
	for i := range count {
		if i > 0 {
			e.text(",")
		}
		if newline != "" {
			e.text(newline + "  ")
		} else if i > 0 {
			e.text(" ")
		}
		item(i)
	}
	if count > 0 {
		e.text(newline)
	}
	e.text(shut)
}

func (e *encoder) series(samples []float32) {
	text := append(e.scratch[:0], '[')
	for i, share := range samples {
		if i > 0 {
			text = append(text, ',')
		}
		if math.IsNaN(float64(share)) {
			text = append(text, "null"...)
		} else {
			text = strconv.AppendFloat(text, float64(share), 'g', -1, 32)
		}
	}
	e.scratch = append(text, ']')
	_, _ = e.Write(e.scratch)
}

func quote(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r <= 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}
