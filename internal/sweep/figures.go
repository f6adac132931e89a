package sweep

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/sim"
)

// figuresOf passes on each number in a result, named as in its JSON: "energy_kwh", "cpu_short".
func figuresOf(result *sim.Result, visit func(name string, x float64)) {
	walk("", reflect.ValueOf(result), visit)
}

func walk(name string, v reflect.Value, visit func(string, float64)) {
	within := func(part string) string { return strings.Trim(name+"_"+part, "_") }
	switch v = reflect.Indirect(v); {
	case v.CanFloat():
		visit(name, v.Float())
	case v.CanInt():
		visit(name, float64(v.Int()))
	case v.CanUint():
		visit(name, float64(v.Uint()))
	case v.Kind() == reflect.Map:
		for key, value := range v.Seq2() {
			walk(within(key.String()), value, visit)
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		for _, item := range v.Seq2() {
			if own := item.FieldByName("Name"); own.IsValid() {
				walk(within(own.String()), item, visit)
			}
		}
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" && field.IsExported() {
				walk(within(key), value, visit)
			}
		}
	}
}

// FigureValues returns the named figures of a result, with NaN for those that it lacks.
func FigureValues(result *sim.Result, names []string) []float64 {
	all, values := map[string]float64{}, slices.Repeat([]float64{math.NaN()}, len(names))
	figuresOf(result, func(name string, x float64) { all[name] = x })
	for i, name := range names {
		if x, ok := all[name]; ok {
			values[i] = x
		}
	}
	return values
}

// FigureNames returns the figures of every result in their order, then those that only some have.
func FigureNames(results []*sim.Result) (names []string) {
	figuresOf(new(sim.Result), func(name string, _ float64) { names = append(names, name) })
	others := map[string]bool{}
	for _, r := range results {
		figuresOf(r, func(name string, _ float64) { others[name] = true })
	}
	for _, name := range names {
		delete(others, name)
	}
	return append(names, slices.Sorted(maps.Keys(others))...)
}
