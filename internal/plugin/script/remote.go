package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/plugin/process"
	"github.com/tonnage/tonnage/internal/plugin/spec"
)

// remote runs a policy in another process.
type remote struct {
	*process.Program
	*copies
}

// copies is what another process holds of a decider's objects.
type copies struct {
	Interface
	byRef   map[int]*copied
	lastRef int
	// line is the message that is being written.
	line []byte
}

// members lists what a kind has, in the first line of the protocol.
type members struct {
	Fields  []string `json:"fields"`
	Methods []string `json:"methods"`
}

func names[T any](byName map[string]T) []string {
	return append([]string{}, slices.Sorted(maps.Keys(byName))...)
}

func newRemote(file spec.File, seed uint64, in Interface) (*remote, error) {
	kinds := map[string]members{}
	for _, k := range in.Kinds {
		kinds[k.Name] = members{names(k.Fields), names(k.Methods)}
	}
	program, err := process.New(file, process.Hello{
		Decider: in.Decider, Function: in.Function, Parameters: in.Parameters, Seed: seed, Functions: names(in.Functions), Kinds: kinds,
	})
	if err != nil {
		return nil, err
	}
	c := &copies{Interface: in}
	program.Answer = c.answer
	return &remote{program, c}, nil
}

func (r *remote) Start() error {
	if !r.Running() {
		r.forget()
	}
	return r.Program.Start()
}

func (r *remote) call(args []Value) (any, error) {
	if err := r.Start(); err != nil {
		return nil, err
	}
	r.line = fmt.Appendf(r.line[:0], `{"call":%q,"changes":[`, r.Function)
	// Fields may refer to objects of any kind.
	for _, k := range r.Kinds {
		r.writeObjects(k)
	}
	for _, k := range r.Kinds {
		r.writeFields(k, upTo(len(k.objects)))
	}
	r.line = append(closeList(r.line), `,"args":[`...)
	for _, arg := range args {
		r.line = append(appendValue(r.line, arg), ',')
	}
	returned, err := r.Send(append(closeList(r.line), '}'))
	if err != nil {
		return nil, err
	}
	var result any
	if err := json.Unmarshal(returned, &result); err != nil {
		return foreign{"number", string(returned)}, nil //nolint:nilerr // It is valid JSON, with a number too large to hold.
	}
	return r.given(result), nil
}

// given reads a JSON value that the program sent.
func (c *copies) given(value any) any {
	switch v := value.(type) {
	case []any:
		return foreign{"list", "a list"}
	case map[string]any:
		if name, ok := v["other"].(string); ok {
			return foreign{name, "a " + name}
		}
		var ref int
		if _, err := fmt.Sscanf(fmt.Sprintf("%.16v\n", v["ref"]), "%d\n", &ref); err != nil {
			return foreign{"dict", "a dict"}
		}
		if o := c.byRef[ref]; o != nil {
			return &o.kind.objects[o.index]
		}
		return foreign{"thing that is gone", "a thing that is gone"}
	}
	return value
}

// answer serves a question: to watch a field, to call a method of every object, or to call a function.
func (c *copies) answer(name string, args []any) ([]byte, error) {
	for i, arg := range args {
		args[i] = c.given(arg)
	}
	if name == "watch" {
		return c.watch(args)
	}
	if kind, method, ok := strings.Cut(name, "."); ok {
		return c.callMethod(kind, method, args)
	}
	f, ok := c.Functions[name]
	if !ok {
		return nil, fmt.Errorf("there is no such function in %s", c.Function)
	}
	result, err := f.call(args)
	if err != nil {
		return nil, err
	}
	c.line = appendValue(append(c.line[:0], `{"value":`...), result)
	if slices.ContainsFunc(c.Kinds, func(k *Kind) bool { return len(k.mirror.touched) > 0 }) {
		c.line = append(c.line, `,"stale":true,"changes":[`...)
		for _, k := range c.Kinds {
			c.writeFields(k, k.mirror.touched)
		}
		c.line = closeList(c.line)
	}
	return append(c.line, '}'), nil
}

func (c *copies) kind(name any) (*Kind, error) {
	if i := slices.IndexFunc(c.Kinds, func(k *Kind) bool { return k.Name == name }); i >= 0 {
		return c.Kinds[i], nil
	}
	return nil, fmt.Errorf("there is no kind %.60s", textOf(name))
}

func (c *copies) watch(args []any) ([]byte, error) {
	if len(args) != 2 {
		return nil, errors.New("it takes a kind and a field")
	}
	k, err := c.kind(args[0])
	if err != nil {
		return nil, err
	}
	field, _ := args[1].(string)
	if k.Fields[field] == nil {
		return nil, suggest.Unknown("field", field, names(k.Fields))
	}
	c.line = append(c.line[:0], `{"value":null,"changes":[`...)
	if !slices.Contains(k.mirror.watched, field) {
		k.mirror.watched = append(k.mirror.watched, field)
		c.writeField(k, len(k.mirror.watched)-1, upTo(len(k.mirror.objects)))
	}
	return append(closeList(c.line), '}'), nil
}

func (c *copies) callMethod(kind, name string, args []any) ([]byte, error) {
	k, err := c.kind(kind)
	if err != nil {
		return nil, err
	}
	method := k.Methods[name]
	if method == nil {
		return nil, suggest.Unknown("method", name, names(k.Methods))
	} else if len(args) != 1 {
		return nil, errors.New("it takes 1 argument")
	}
	argument, err := method.read(args[0])
	if err != nil {
		return nil, err
	}
	c.line = append(c.line[:0], `{"value":[`...)
	// Many hosts give the same number, and writing one is slow.
	written := map[float64][2]int{}
	for i := range k.mirror.objects {
		value := method.call(i, argument)
		if value.sort != number {
			c.line = appendValue(c.line, value)
		} else if at, ok := written[value.number]; ok {
			c.line = append(c.line, c.line[at[0]:at[1]]...)
		} else {
			start := len(c.line)
			c.line = appendValue(c.line, value)
			written[value.number] = [2]int{start, len(c.line)}
		}
		c.line = append(c.line, ',')
	}
	return append(closeList(c.line), '}'), nil
}
