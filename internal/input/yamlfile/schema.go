package yamlfile

import (
	"maps"
	"reflect"
	"slices"

	"github.com/tonnage/tonnage/internal/input/units"
)

type schema = map[string]any

// Schema returns the JSON Schema of the files that decode into a T. It is of
// draft 7, which editors know best.
func Schema[T any](title string) map[string]any {
	s := schemaOf(reflect.TypeFor[T]())
	s["$schema"], s["title"] = "http://json-schema.org/draft-07/schema#", title
	return s
}

func schemaOf(t reflect.Type) schema {
	switch {
	case t == reflect.TypeFor[Value]():
		return schema{}
	case t == reflect.TypeFor[Samples]():
		return schema{"type": []string{"array"}, "items": schema{"type": []string{"number", "string", "null"}, "minimum": 0}}
	case t == reflect.TypeFor[Selection](), t == reflect.TypeFor[Labels]():
		text := schemaOf(reflect.TypeFor[string]())
		return schema{"type": []string{"array", "object"}, "items": text, "additionalProperties": text}
	case t.Kind() == reflect.Map:
		return schema{"type": []string{"object"}, "additionalProperties": schemaOf(t.Elem())}
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem())
	case isScalar(t):
		return scalarSchema(t)
	case t.Kind() == reflect.Struct:
		return structSchema(fieldsOf(t))
	}
	return schema{"type": []string{"array"}, "items": schemaOf(t.Elem())}
}

// structSchema needs no alternatives for a shorthand, since each keyword binds only
// values of its own type. Editors then point at the very key that is wrong.
func structSchema(all fields) schema {
	s, properties := schema{}, schema{}
	var required []string
	for _, f := range all {
		property := fieldSchema(f)
		if f.required {
			required = append(required, f.key)
		} else {
			allow(property, "null")
		}
		if f.fallback != "" {
			property["default"] = defaultOf(f)
		}
		if f.shorthand {
			short := fieldSchema(f)
			earlier, _ := s["type"].([]string)
			types, _ := short["type"].([]string)
			maps.Copy(s, short)
			s["type"] = slices.Concat(earlier, types)
		}
		properties[f.key] = property
	}
	types, _ := s["type"].([]string)
	s["type"], s["properties"], s["additionalProperties"] = append(types, "object"), properties, false
	if required != nil {
		s["required"] = required
	}
	return s
}

func fieldSchema(f field) schema {
	if len(f.enum) == 0 {
		return schemaOf(f.typ)
	}
	// An "enum" would refuse other letter cases. Editors offer examples just as well.
	return schema{"type": []string{"string"}, "pattern": units.WordsPattern(f.enum...), "examples": f.enum}
}

func allow(s schema, kind string) {
	if types, ok := s["type"].([]string); ok {
		s["type"] = slices.Concat(types, []string{kind})
	}
}

func defaultOf(f field) any {
	if number, err := units.Number(f.fallback); err == nil {
		return number
	}
	if f.typ.Kind() == reflect.Bool {
		return f.fallback == "true"
	}
	return f.fallback
}

func scalarSchema(t reflect.Type) schema {
	amount := func(pattern, description string) schema {
		return schema{"type": []string{"number", "string"}, "minimum": 0, "pattern": pattern, "description": description}
	}
	switch reflect.Zero(t).Interface().(type) {
	case Cores:
		return amount(units.CoresPattern(), "Cores, such as 4 or 0.5")
	case Amount:
		return amount(units.NumberPattern(), "An amount, such as 2 or 0.5")
	case Bytes, Memory:
		return amount(units.BytesPattern(), "A size, such as 8 (GiB), 512MiB or 2TB")
	case Bandwidth:
		s := amount(units.BandwidthPattern(), "A rate with its unit, such as 1Gbit/s or 125MB/s")
		s["maximum"] = 0
		return s
	case Duration:
		return amount(units.DurationPattern(), "A time, such as 90 (seconds), 5m, 1h30m or 2d")
	case Share:
		s := amount(units.SharePattern(), "A share, such as 50% or 0.5")
		s["maximum"] = 1
		return s
	case Watts:
		return amount(units.WattsPattern(), "Power, such as 100, 100W or 1.2kW")
	case Energy:
		return amount(units.EnergyPattern(), "Energy, such as 10 (kWh), 500Wh or 2MWh")
	case Ratio:
		return amount(units.NumberPattern()+"|"+units.WordsPattern("unlimited"), "A number above 0, or unlimited")
	case int, int64:
		return schema{"type": []string{"integer", "string"}, "pattern": units.NumberPattern()}
	case float64:
		return schema{"type": []string{"number", "string"}, "pattern": units.NumberPattern()}
	case bool:
		return schema{"type": []string{"boolean", "string"}, "pattern": units.WordsPattern("true", "false", "yes", "no", "on", "off")}
	}
	return schema{"type": []string{"string", "number", "boolean"}}
}
