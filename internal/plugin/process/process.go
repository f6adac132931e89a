// Package process runs a policy in another process, and speaks the protocol of
// docs/reference/protocol.md with it. Its errors are [fault.Input] errors.
package process

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/plugin/spec"
)

// Version is that of the protocol.
const Version = 1

const (
	timeoutVariable = "TONNAGE_POLICY_TIMEOUT"
	usualTimeout    = time.Minute
)

// Hello is the first line that a program reads.
type Hello struct {
	Protocol   int               `json:"protocol"`
	Decider    string            `json:"decider,omitempty"`
	Function   string            `json:"function"`
	Parameters []string          `json:"parameters"`
	Seed       uint64            `json:"seed"`
	Settings   map[string]string `json:"settings"`
	// Functions and Kinds say what the program may ask for.
	Functions []string `json:"functions"`
	Kinds     any      `json:"kinds,omitempty"`
	// Arrays, for a Python file, gives the type of the NumPy array that each argument becomes.
	Arrays []string `json:"arrays,omitempty"`
}

// Program is a user's function in another process. That starts at the first call, and again
// at the first call after an error or [Program.Close]. A Program serves one goroutine.
type Program struct {
	// Answer, if set, returns the line that answers what the program asks, its settings aside.
	Answer func(name string, args []any) ([]byte, error)

	file     spec.File
	hello    Hello
	timeout  time.Duration
	settings spec.Reader
	child    *child
	cleanup  runtime.Cleanup
	// line is where the function begins, if the program has said.
	line int
}

// Python prepares to call the function of a hello in a spec such as "mine.py:threshold=0.8".
// It starts nothing. Whoever takes a spec from a file must have asked [Consent.Permit].
func Python(text string, hello Hello) (*Program, error) {
	file, err := spec.Parse(text)
	if file.Language != spec.Python {
		return nil, fault.Inputf("%s: %w", text, cmp.Or(err, errors.New("the name of a Python file ends in .py")))
	}
	return New(file, hello)
}

// New prepares to run a Python file or an executable. It starts nothing.
func New(file spec.File, hello Hello) (*Program, error) {
	if info, err := os.Stat(file.Path); err != nil {
		return nil, fault.Inputf("%s: %w", file.Path, errors.Unwrap(err))
	} else if !info.Mode().IsRegular() {
		return nil, fault.Inputf("%s is not a file", file.Path)
	}
	hello.Protocol, hello.Settings, hello.Functions = Version, file.Settings, append(hello.Functions, "setting")
	p := &Program{file: file, hello: hello, timeout: usualTimeout}
	if text := os.Getenv(timeoutVariable); text != "" {
		var err error
		if p.timeout, err = units.Duration(text); err != nil || p.timeout <= 0 {
			return nil, fault.Inputf("%s is %q; it must be a time above 0, such as 10m", timeoutVariable, text)
		}
	}
	return p, nil
}

// Call calls the function with plain JSON values, and decodes what it returns into result.
func (p *Program) Call(result any, args ...any) error {
	line, err := json.Marshal(map[string]any{"call": p.hello.Function, "args": append([]any{}, args...)})
	if err != nil {
		return err
	}
	returned, err := p.Send(line)
	if err != nil {
		return err
	}
	// Null would leave the result as it was.
	if _, takesAll := result.(*any); json.Unmarshal(returned, result) != nil || !takesAll && string(returned) == "null" {
		return p.Errorf("%s returned %.60s; it must return a value of the type %s", p.hello.Function, returned, strings.TrimPrefix(fmt.Sprintf("%T", result), "*"))
	}
	return nil
}

// Running reports whether the process that took the last call will take the next.
func (p *Program) Running() bool { return p.child != nil }

// Start starts the process unless it runs, and waits until it is ready.
func (p *Program) Start() error {
	if p.child != nil {
		return nil
	}
	line, err := json.Marshal(p.hello)
	if err != nil {
		return err
	}
	if p.child, err = start(p.file); err != nil {
		return fault.Inputf("%s: %w", p.file.Path, err)
	}
	// This is for a library's user who never closes the policy.
	p.cleanup = runtime.AddCleanup(p, func(c *child) { go c.end(grace) }, p.child)
	p.settings, p.line = spec.Reader{Given: p.file.Settings}, 0
	ready, err := p.exchange(line)
	if err != nil {
		return err
	}
	if ready.Ready != Version {
		return p.Errorf(`it must answer the first line with {"ready": %d}, the version of the protocol`, Version)
	}
	if err := p.settings.Finish(); err != nil {
		return p.Errorf("%w", err)
	}
	p.line = ready.Line
	return nil
}

// Send sends the line of a call, answers what the program asks, and returns its result.
func (p *Program) Send(line []byte) (json.RawMessage, error) {
	if err := p.Start(); err != nil {
		return nil, err
	}
	m, err := p.exchange(line)
	if err == nil && m.Return == nil {
		err = p.Errorf(`it must end a call with {"return": VALUE}`)
	}
	return m.Return, err
}

// Close lets the process end, and kills what is left of its group. It may be called at any time between calls.
func (p *Program) Close() error {
	p.end(grace)
	return nil
}

func (p *Program) end(patience time.Duration) {
	if p.child != nil {
		p.cleanup.Stop()
		p.child.end(patience)
		p.child = nil
	}
}

// Errorf ends the process, and returns an error at the line where its function begins.
func (p *Program) Errorf(format string, args ...any) error {
	return p.failAt(p.line, fmt.Errorf(format, args...))
}

func (p *Program) failAt(line int, err error) error {
	p.end(grace)
	if line > 0 {
		return fault.At(p.file.Path, line, "%w", err)
	}
	return fault.Inputf("%s: %w", p.file.Path, err)
}

// message is any line that a program writes.
type message struct {
	Ready     int             `json:"ready"`
	Ask       string          `json:"ask"`
	Args      []any           `json:"args"`
	Return    json.RawMessage `json:"return"`
	Error     string          `json:"error"`
	Line      int             `json:"line"`
	Traceback string          `json:"traceback"`
}

func parseMessage(line []byte) (m message, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	if decoder.Decode(&m) != nil || len(bytes.Trim(line[decoder.InputOffset():], " \t\r")) > 0 {
		return message{}, false
	}
	for i, arg := range m.Args {
		if number, ok := arg.(json.Number); ok {
			if whole, err := strconv.Atoi(number.String()); err == nil {
				m.Args[i] = whole
			} else if m.Args[i], err = number.Float64(); err != nil {
				return message{}, false
			}
		}
	}
	return m, m.Ready != 0 || m.Ask != "" || m.Return != nil || m.Error != ""
}

// exchange sends a line, and returns the first message that is no question.
func (p *Program) exchange(line []byte) (message, error) {
	c := p.child
	limit := time.AfterFunc(p.timeout, c.expire)
	defer limit.Stop()
	for {
		reply, err := c.exchange(line)
		if c.expired.Load() {
			return message{}, p.Errorf("one call took more than %v; does a loop never end? To allow more, set %s, as to 10m%s", p.timeout, timeoutVariable, where(reply))
		} else if err != nil {
			return message{}, p.Errorf("%w", err)
		}
		m, ok := parseMessage(reply)
		switch {
		case !ok:
			return m, p.Errorf("it wrote %.80q, which is no message of the protocol; print to standard error instead", reply)
		case m.Error != "":
			return m, p.failAt(m.Line, errors.New(strings.TrimSpace(m.Error+"\n"+m.Traceback)))
		case m.Ask == "":
			return m, nil
		}
		if line, err = p.answer(m); err != nil {
			line, _ = json.Marshal(map[string]string{"error": m.Ask + ": " + err.Error()})
		}
	}
}

// where returns the traceback with which a program answered its interruption, if it did.
func where(reply []byte) string {
	if m, _ := parseMessage(reply); m.Traceback != "" {
		return "\n" + strings.TrimSpace(m.Traceback)
	}
	return ""
}

func (p *Program) answer(m message) ([]byte, error) {
	switch {
	case m.Ask == "setting" && len(m.Args) == 2:
		value, err := p.settings.Setting(m.Args)
		if err != nil {
			return nil, err
		}
		return json.Marshal(map[string]any{"value": value})
	case m.Ask == "setting":
		return nil, errors.New("it takes a name and a default")
	case p.Answer == nil:
		return nil, errors.New("there is no such function")
	}
	return p.Answer(m.Ask, m.Args)
}
