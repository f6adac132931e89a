package process

import (
	"encoding/json"
	"testing"
	"time"
)

func (p *Program) SetTimeout(d time.Duration) { p.timeout = d }

func FuzzMessages(f *testing.F) {
	f.Add([]byte(`{"ask":"move","args":[{"ref":1},2.5,1e999]}`))
	f.Add([]byte(`{"return":null} x`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if _, ok := parseMessage(line); ok && !json.Valid(line) {
			t.Errorf("%q was taken for a message", line)
		}
	})
}
