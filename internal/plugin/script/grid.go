package script

import (
	"errors"
	"fmt"
	"time"

	"go.starlark.net/starlark"

	"github.com/tonnage/tonnage/cluster"
)

// Time reads the seconds that a script gives.
func Time(v starlark.Value) (time.Duration, error) {
	seconds, ok := starlark.AsFloat(v)
	if !ok || !(seconds >= 0 && seconds < 8e9) {
		return 0, fmt.Errorf("got %.40s, want a time in seconds from 0", v.String())
	}
	return time.Duration(seconds*1e9 + 0.5), nil
}

// Supplied adds what a grid, which may be nil, tells of the host that each object stands for.
func (k *Kind) Supplied(grid func() cluster.Grid, host func(index int) int) *Kind {
	known := func(read func(g cluster.Grid, host int) float64) func(int) starlark.Value {
		return func(i int) starlark.Value {
			if grid() == nil {
				return starlark.None
			}
			return starlark.Float(read(grid(), host(i)))
		}
	}
	k.Fields["watts"], k.Fields["pue"] = known(cluster.Grid.Watts), known(cluster.Grid.PUE)
	for of, name := range [...]string{cluster.Price: "price", cluster.Carbon: "carbon"} {
		rate := func(g cluster.Grid, host int, at time.Duration) float64 {
			value, _ := g.Rate(cluster.Tariff(of), host, at)
			return value
		}
		k.Fields[name] = known(func(g cluster.Grid, host int) float64 { return rate(g, host, g.Now()) })
		k.Fields[name+"_at"] = func(i int) starlark.Value {
			resets := k.resets
			return Function(name+"_at", 1, func(args starlark.Tuple) (starlark.Value, error) {
				at, err := Time(args[0])
				if resets != k.resets {
					return nil, errors.New("it is from an earlier call")
				}
				return known(func(g cluster.Grid, host int) float64 { return rate(g, host, at) })(i), err
			})
		}
	}
	return k
}
