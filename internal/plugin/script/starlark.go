package script

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/plugin/script/addresses"
	"github.com/tonnage/tonnage/internal/plugin/spec"
	"github.com/tonnage/tonnage/internal/printable"
)

func init() { addresses.Restore() }

// maxSteps ends an endless loop within seconds, and lets a round weigh millions of pairs.
const maxSteps = 100_000_000

// interpreted is one loaded Starlark file. It can compute and print, and nothing else.
type interpreted struct {
	path     string
	thread   starlark.Thread
	function *starlark.Function
	steps    uint64
	memory   memoryWatch
}

// loadStarlark runs the top level of a file.
func loadStarlark(named spec.File, in Interface) (*interpreted, error) {
	p, function, parameters := &interpreted{path: named.Path, steps: maxSteps}, in.Function, in.Parameters
	file, err := source.Read(p.path)
	if err != nil {
		return nil, err
	}
	settings := &spec.Reader{Given: named.Settings}
	known := library(in.Functions, settings)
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
	if err = cmp.Or(err, settings.Finish()); err != nil {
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

func (p *interpreted) refuel() {
	p.thread.Uncancel()
	p.thread.SetMaxExecutionSteps(p.thread.ExecutionSteps() + p.steps)
	p.memory.begin()
}

// call calls the script's function, with a fresh allowance of steps and memory.
func (p *interpreted) call(args []Value) (any, error) {
	tuple := make(starlark.Tuple, len(args))
	for i, arg := range args {
		tuple[i] = arg.starlark()
	}
	p.refuel()
	result, err := starlark.Call(&p.thread, p.function, tuple, nil)
	p.memory.end()
	if err != nil {
		return nil, p.explain(err)
	}
	return fromStarlark(result), nil
}

func (p *interpreted) Start() error { return nil }
func (p *interpreted) Close() error { return nil }

// Errorf returns an error at the line where the script's function begins.
func (p *interpreted) Errorf(format string, args ...any) error {
	return fault.At(p.path, int(p.function.Position().Line), format, args...)
}

// explain leads an error with the innermost line of the script that it came from.
func (p *interpreted) explain(err error) error {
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
