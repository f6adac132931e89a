package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/tonnage/tonnage/internal/plugin/spec"
)

func (v Value) starlark() starlark.Value {
	switch v.sort {
	case none:
		return starlark.None
	case number:
		return starlark.Float(v.number)
	case whole:
		return starlark.MakeInt(int(v.number))
	case truth:
		return starlark.Bool(v.number != 0)
	}
	return toStarlark(v.other)
}

func toStarlark(value any) starlark.Value {
	switch v := value.(type) {
	case *object:
		return v
	case objects:
		return listOf(v.indices, func(i int) starlark.Value { return &v.kind.objects[i] })
	case string:
		return starlark.String(v)
	case float64:
		return starlark.Float(v)
	case int:
		return starlark.MakeInt(v)
	case bool:
		return starlark.Bool(v)
	case series:
		return listOf(v, func(x float64) starlark.Value { return starlark.Float(x) })
	case []string:
		return listOf(v, func(s string) starlark.Value { return starlark.String(s) })
	case map[string]string:
		return dictOf(v)
	case map[string]float64:
		return dictOf(v)
	}
	return starlark.None
}

func listOf[T any](items []T, convert func(T) starlark.Value) starlark.Value {
	values := make([]starlark.Value, len(items))
	for i, item := range items {
		values[i] = convert(item)
	}
	return starlark.NewList(values)
}

func dictOf[T any](byName map[string]T) starlark.Value {
	dict := starlark.NewDict(len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		_ = dict.SetKey(starlark.String(name), toStarlark(byName[name])) // A new dict takes any string.
	}
	return dict
}

func fromStarlark(value starlark.Value) any {
	switch v := value.(type) {
	case *object:
		return v
	case starlark.NoneType:
		return nil
	case starlark.Bool:
		return bool(v)
	case starlark.Float:
		return float64(v)
	case starlark.String:
		return string(v)
	case starlark.Int:
		if n, ok := v.Int64(); ok {
			return int(n)
		}
	}
	return foreign{value.Type(), value.String()}
}

func allFromStarlark(args starlark.Tuple) []any {
	given := make([]any, len(args))
	for i, arg := range args {
		given[i] = fromStarlark(arg)
	}
	return given
}

// builtin makes a function that a script calls with a fixed number of arguments.
func builtin(name string, arguments int, body func(args starlark.Tuple) (starlark.Value, error)) starlark.Value {
	return starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
		if len(args) != arguments || len(named) > 0 {
			return nil, fmt.Errorf("%s takes %d argument(s), without names", name, arguments)
		}
		result, err := body(args)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return result, nil
	})
}

// library holds what a script has beyond Starlark's own functions.
func library(functions map[string]Function, settings *spec.Reader) starlark.StringDict {
	known := starlark.StringDict{
		"math": math.Module,
		"sum":  builtin("sum", 1, sum),
		"setting": builtin("setting", 2, func(args starlark.Tuple) (starlark.Value, error) {
			value, err := settings.Setting(allFromStarlark(args))
			if _, isDefault := value.(foreign); isDefault {
				return args[1], err
			}
			return toStarlark(value), err
		}),
	}
	for name, f := range functions {
		known[name] = builtin(name, f.Arguments, func(args starlark.Tuple) (starlark.Value, error) {
			result, err := f.Call(allFromStarlark(args))
			return result.starlark(), err
		})
	}
	return known
}

func sum(args starlark.Tuple) (total starlark.Value, err error) {
	items, ok := args[0].(starlark.Iterable)
	if !ok {
		return nil, fmt.Errorf("got %s, want a list", args[0].Type())
	}
	if starlark.Len(items) > maxSteps {
		return nil, fmt.Errorf("it takes at most %d items", maxSteps)
	}
	total = starlark.MakeInt(0)
	for item := range starlark.Elements(items) {
		if total, err = starlark.Binary(syntax.PLUS, total, item); err != nil {
			return nil, err
		}
	}
	return total, nil
}

func (o *object) Type() string          { return o.kind.Name }
func (o *object) Freeze()               {}
func (o *object) Truth() starlark.Bool  { return true }
func (o *object) Hash() (uint32, error) { return starlark.MakeInt(o.index).Hash() }

func (o *object) AttrNames() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(o.kind.Fields)), maps.Keys(o.kind.Methods))
	slices.Sort(names)
	return names
}

func (o *object) Attr(name string) (starlark.Value, error) {
	if _, err := o.kind.Index(o); err != nil {
		return nil, err
	}
	for _, b := range o.kind.bound {
		if b.name == name {
			return b.of(o), nil
		}
	}
	if field, ok := o.kind.Fields[name]; ok {
		return field(o.index).starlark(), nil
	}
	if method, ok := o.kind.Methods[name]; ok {
		b := boundMethods{name, method, make([]starlark.Value, len(o.kind.objects))}
		o.kind.bound = append(o.kind.bound, b)
		return b.of(o), nil
	}
	return nil, starlark.NoSuchAttrError(fmt.Sprintf("a %s has no field %s", o.kind.Name, name))
}

// boundMethods holds one method for each receiver.
type boundMethods struct {
	name       string
	method     *Method
	byReceiver []starlark.Value
}

func (b boundMethods) of(o *object) starlark.Value {
	if b.byReceiver[o.index] == nil {
		b.byReceiver[o.index] = bind(b.name, b.method, o)
	}
	return b.byReceiver[o.index]
}

func bind(name string, m *Method, o *object) starlark.Value {
	return builtin(name, 1, func(args starlark.Tuple) (starlark.Value, error) {
		argument, err := m.read(fromStarlark(args[0]))
		if err != nil {
			return nil, err
		}
		if !o.current() {
			return nil, errors.New("it is from an earlier call")
		}
		return m.call(o.index, argument).starlark(), nil
	})
}
