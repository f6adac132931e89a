// Package printable keeps text from files and clusters from giving orders to a terminal.
//
// It writes a control character as JSON does, such as \u001b, so JSON keeps its meaning.
package printable

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Line escapes every control character, so that the text stays on one line.
func Line(text string) string { return string(escape(nil, []byte(text), "")) }

func escape(out, text []byte, kept string) []byte {
	for len(text) > 0 {
		if text[0] >= ' ' && text[0] <= '~' {
			out, text = append(out, text[0]), text[1:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			out = fmt.Appendf(out, `\x%02x`, text[0])
		case !strings.ContainsRune(kept, r) && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return out
}

// Writer escapes all that passes through it but line ends and tabs.
type Writer struct {
	// To is where the text goes.
	To io.Writer

	mu sync.Mutex
	// begun is the start of a character whose end the next write brings.
	begun, escaped []byte
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	text := append(w.begun, p...)
	whole := len(text)
	for i := max(whole-utf8.UTFMax+1, 0); i < whole; i++ {
		if !utf8.FullRune(text[i:]) {
			whole = i
		}
	}
	w.escaped = escape(w.escaped[:0], text[:whole], "\n\t")
	w.begun = append(text[:0], text[whole:]...)
	if _, err := w.To.Write(w.escaped); err != nil {
		return 0, err
	}
	return len(p), nil
}
