// Package script runs the policies that users write in Starlark. A script can
// compute and print, and nothing else. Each decider gives it its own objects.
package script

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/plugin/script/addresses"
	"github.com/tonnage/tonnage/internal/printable"
)

func init() { addresses.Restore() }

// maxSteps ends an endless loop within seconds, and lets a round weigh millions of pairs.
const maxSteps = 100_000_000

// Program is one loaded script. Its globals last from call to call, so it serves
// one run, from one goroutine. Its errors are [fault.Input] errors.
type Program struct {
	path     string
	thread   starlark.Thread
	function *starlark.Function
	steps    uint64
	memory   memoryWatch
}

// Load runs the top level of the file that a spec names, which must define a function that takes the
// given parameters. The seed feeds random(), and names adds to what the script can use.
func Load(spec string, seed uint64, names starlark.StringDict, function string, parameters ...string) (*Program, error) {
	path, settings, err := splitSpec(spec)
	if err != nil {
		return nil, fault.Inputf("policy %s: %w", spec, err)
	}
	p := &Program{path: path, steps: maxSteps}
	file, err := source.Read(p.path)
	if err != nil {
		return nil, err
	}
	known := library(rand.New(rand.NewPCG(seed, 0x73746172)))
	maps.Copy(known, names)
	known["setting"] = Function("setting", 2, settings.setting)
	options := syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}
	tree, err := options.Parse(p.path, file.Text, 0)
	if err != nil {
		return nil, p.explain(err)
	}
	// This comes first, as a policy of another kind would fail on a name such as move.
	wanted := fmt.Sprintf("def %s(%s)", function, strings.Join(parameters, ", "))
	missing := fault.Inputf("%s has no function %s; this kind of policy needs %s", p.path, function, wanted)
	if !defines(tree, function) {
		return nil, missing
	}
	compiled, err := starlark.FileProgram(tree, known.Has)
	if err != nil {
		return nil, p.explain(err)
	}
	p.thread = starlark.Thread{
		Print: func(_ *starlark.Thread, text string) { fmt.Fprintln(&printable.Writer{To: os.Stderr}, text) },
		Load: func(*starlark.Thread, string) (starlark.StringDict, error) {
			return nil, errors.New("a policy is one file, and cannot load another")
		},
		OnMaxSteps: func(t *starlark.Thread) {
			t.Cancel(fmt.Sprintf("one call took more than %d steps; does a loop never end?", p.steps))
		},
	}
	p.memory.thread, p.memory.limit = &p.thread, maxGrowth
	p.refuel()
	globals, err := compiled.Init(&p.thread, known)
	p.memory.end()
	if err = cmp.Or(err, settings.finish()); err != nil {
		return nil, p.explain(err)
	}
	if p.function, _ = globals[function].(*starlark.Function); p.function == nil {
		return nil, missing
	}
	if p.function.NumParams() < len(parameters) && !p.function.HasVarargs() {
		return nil, p.Errorf("it must be %s", wanted)
	}
	return p, nil
}

func defines(tree *syntax.File, function string) bool {
	return slices.ContainsFunc(tree.Stmts, func(s syntax.Stmt) bool {
		def, ok := s.(*syntax.DefStmt)
		return ok && def.Name.Name == function
	})
}

func (p *Program) refuel() {
	p.thread.Uncancel()
	p.thread.SetMaxExecutionSteps(p.thread.ExecutionSteps() + p.steps)
	p.memory.begin()
}

// Call calls the script's function, with a fresh allowance of steps and memory.
func (p *Program) Call(args ...starlark.Value) (starlark.Value, error) {
	p.refuel()
	result, err := starlark.Call(&p.thread, p.function, args, nil)
	p.memory.end()
	if err != nil {
		return nil, p.explain(err)
	}
	return result, nil
}

// Choose calls a function that must return None or an object of a kind that
// offered accepts. It returns the object's index, or -1 for None.
func (p *Program) Choose(kind *Kind, offered func(index int) bool, args ...starlark.Value) (int, error) {
	result, err := p.Call(args...)
	if err != nil || result == starlark.None {
		return -1, err
	}
	if i, err := kind.Index(result); err == nil && offered(i) {
		return i, nil
	}
	return -1, p.Errorf("%s returned %.60s; it must return None or one of the %ss that it was given", p.function.Name(), result.String(), kind.Name)
}

// Errorf returns an error at the line where the script's function begins.
func (p *Program) Errorf(format string, args ...any) error {
	return fault.At(p.path, int(p.function.Position().Line), format, args...)
}

// explain leads an error with the innermost line of the script that it came from.
func (p *Program) explain(err error) error {
	if e, ok := errors.AsType[syntax.Error](err); ok {
		if e.Msg == "not an identifier" {
			e.Msg += "; note that load is a reserved word, and a share of CPU is called usage"
		}
		return fault.At(p.path, int(e.Pos.Line), "%s", e.Msg)
	}
	if list, ok := errors.AsType[resolve.ErrorList](err); ok {
		return fault.At(p.path, int(list[0].Pos.Line), "%s", list[0].Msg)
	}
	if e, ok := errors.AsType[*starlark.EvalError](err); ok {
		for _, frame := range slices.Backward(e.CallStack) {
			if frame.Pos.Line > 0 {
				return fault.At(p.path, int(frame.Pos.Line), "%s", strings.TrimPrefix(e.Msg, "Starlark computation cancelled: "))
			}
		}
	}
	return fault.Inputf("%s: %w", p.path, err)
}
