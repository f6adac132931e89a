package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/tonnage/tonnage/trace"
)

type jsonStream struct {
	out     *bufio.Writer
	midList bool
	err     error
}

func (s *jsonStream) text(text string) {
	_, _ = s.out.WriteString(text) // The buffer keeps the error for Flush.
	s.midList = false
}

// open writes the fields of a summary, and starts a list after them.
func (s *jsonStream) open(summary any, list string) {
	head, err := json.MarshalIndent(summary, "", "  ")
	s.err = cmp.Or(s.err, err)
	s.text(strings.TrimSuffix(string(head), "\n}") + ",\n  \"" + list + "\": [")
}

func (s *jsonStream) item(value any) {
	if s.midList {
		s.text(",")
	}
	text, err := json.Marshal(value)
	s.text("\n    " + string(text))
	s.midList, s.err = true, cmp.Or(s.err, err)
}

// jsonTime gives a time as its file did: a date or a number.
func jsonTime(clock trace.Clock, t time.Duration) any {
	if clock.Zone != nil {
		return clock.Format(t)
	}
	return json.Number(clock.Format(t))
}
