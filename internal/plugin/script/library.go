package script

import (
	"fmt"
	"math/rand/v2"
	"time"

	"go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/tonnage/tonnage/cluster"
)

// Function makes a function that a script calls with a fixed number of arguments.
func Function(name string, arguments int, body func(args starlark.Tuple) (starlark.Value, error)) starlark.Value {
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

// library holds what every script has beyond Starlark's own functions.
func library(draws *rand.Rand) starlark.StringDict {
	return starlark.StringDict{
		"math":   math.Module,
		"random": Function("random", 0, func(starlark.Tuple) (starlark.Value, error) { return starlark.Float(draws.Float64()), nil }),
		"sum":    Function("sum", 1, sum),
	}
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

// Seconds is a time as scripts see it.
func Seconds(d time.Duration) starlark.Value { return starlark.Float(d.Seconds()) }

// Sized adds cores, memory and storage, the last two in GiB, each led by a prefix.
func (k *Kind) Sized(prefix string, size func(index int) cluster.Resources) *Kind {
	add := func(name string, r cluster.Resource, unit int64) {
		k.Fields[prefix+name] = func(i int) starlark.Value { return starlark.Float(float64(size(i)[r]) / float64(unit)) }
	}
	add("cores", cluster.CPU, cluster.Core)
	add("memory", cluster.Memory, cluster.GiB)
	add("storage", cluster.Storage, cluster.GiB)
	return k
}
