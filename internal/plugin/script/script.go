// Package script runs the policies that users write, in Starlark or in another process. Each
// decider describes its objects and functions once, as an [Interface], and both read that.
package script

import (
	"fmt"
	"maps"
	"math/rand/v2"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/plugin/spec"
)

// Interface is all that a decider's policies can see and do.
type Interface struct {
	// Decider is the name of its package. The policy defines Function, which takes Parameters.
	Decider, Function string
	Parameters        []string
	Kinds             []*Kind
	Functions         map[string]Function
}

// Function is one that a policy may call. Each argument is nil, a bool, int, float64 or
// string, or else something for [Kind.Index].
type Function struct {
	Arguments int
	Call      func(args []any) (Value, error)
}

func (f Function) call(args []any) (Value, error) {
	if len(args) != f.Arguments {
		return Value{}, fmt.Errorf("it takes %d argument(s)", f.Arguments)
	}
	return f.Call(args)
}

// A runner calls a policy's function in one language.
type runner interface {
	call(args []Value) (any, error)
	// Errorf returns an error at the line where the function begins.
	Errorf(format string, args ...any) error
	// Start starts any process, as a call does. Close ends it.
	Start() error
	Close() error
}

// Program is one user's policy. Its globals last from call to call, so it serves
// one run, from one goroutine. Its errors are [fault.Input] errors.
type Program struct {
	runner
	function string
}

// Load prepares the file that a spec names. It runs the top level of a Starlark
// file at once, and starts another process only at the first call. The seed feeds random().
func Load(text string, seed uint64, in Interface) (*Program, error) {
	file, err := spec.Parse(text)
	if err != nil {
		return nil, fault.Inputf("policy %s: %w", text, err)
	}
	draws := rand.New(rand.NewPCG(seed, 0x73746172))
	functions := map[string]Function{"random": {Call: func([]any) (Value, error) { return Number(draws.Float64()), nil }}}
	maps.Copy(functions, in.Functions)
	in.Functions = functions
	p := &Program{function: in.Function}
	if file.Language == spec.Starlark {
		p.runner, err = loadStarlark(file, in)
	} else {
		p.runner, err = newRemote(file, seed, in)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// Do calls a function that must return nothing. The hint says what it should do instead.
func (p *Program) Do(hint string, args ...Value) error {
	result, err := p.call(args)
	if err == nil && result != nil {
		return p.Errorf("%s returned a %s; it must return nothing, and %s instead", p.function, typeOf(result), hint)
	}
	return err
}

// Choose calls a function that must return None or an object of a kind that
// offered accepts. It returns the object's index, or -1 for None.
func (p *Program) Choose(kind *Kind, offered func(index int) bool, args ...Value) (int, error) {
	result, err := p.call(args)
	if err != nil || result == nil {
		return -1, err
	}
	if i, err := kind.Index(result); err == nil && offered(i) {
		return i, nil
	}
	return -1, p.Errorf("%s returned %.60s; it must return None or one of the %ss that it was given", p.function, textOf(result), kind.Name)
}
