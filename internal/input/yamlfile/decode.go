package yamlfile

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/input/units"
)

// Decode fills the struct that out points to and returns every fault it finds.
// First each path in overrides gets its value, which is YAML, as if the file said so.
func (d *Document) Decode(out any, overrides map[string]string) error {
	target := reflect.ValueOf(out).Elem()
	// In sorted order, a whole value is replaced before a part of it is.
	for _, path := range slices.Sorted(maps.Keys(overrides)) {
		d.override(target.Type(), path, overrides[path])
	}
	d.decode(d.root, target, "")
	return d.Err()
}

// CheckVersion refuses a file whose "version" is above newest. Call it before
// [Document.Decode], which would only complain of a newer file's keys.
func (d *Document) CheckVersion(newest int) error {
	node := child(d.root, "version")
	if isAbsent(node) {
		return nil
	}
	var version int
	d.decode(node, reflect.ValueOf(&version).Elem(), "version")
	switch {
	case len(d.errs) > 0:
	case version > newest:
		d.Errorf("version", "the file is version %d, and this tonnage reads up to version %d; install a newer one", version, newest)
	case version < 1:
		d.Errorf("version", "versions start at 1")
	}
	return d.Err()
}

func isScalar(t reflect.Type) bool {
	return t.Kind() != reflect.Struct && t.Kind() != reflect.Slice && t.Kind() != reflect.Map ||
		reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func (d *Document) decode(node *yaml.Node, out reflect.Value, path string) {
	node = resolve(node)
	switch {
	case isAbsent(node):
		d.fail(node, path, "the value is empty")
	case out.Type() == reflect.TypeFor[Value]():
		out.Set(reflect.ValueOf(Value{node}))
	case out.Kind() == reflect.Pointer:
		out.Set(reflect.New(out.Type().Elem()))
		d.decode(node, out.Elem(), path)
	case isScalar(out.Type()):
		if node.Kind != yaml.ScalarNode {
			d.fail(node, path, "expected a single value, found %s", describe(node))
		} else if err := setScalar(out, node.Value); err != nil {
			d.fail(node, path, "%w", err)
		}
	case out.Type() == reflect.TypeFor[Selection]():
		d.decodeSelection(node, out.Addr().Interface().(*Selection), path)
	case out.Kind() == reflect.Map:
		d.decodeMap(node, out, path)
	case out.Kind() == reflect.Struct:
		d.decodeStruct(node, out, path)
	case node.Kind != yaml.SequenceNode:
		d.fail(node, path, "expected a list, found %s", describe(node))
	case out.Type() == reflect.TypeFor[Samples]():
		out.Set(reflect.ValueOf(d.decodeSamples(node, path)))
	default:
		d.decodeList(node, out, path)
	}
}

func (d *Document) decodeList(list *yaml.Node, out reflect.Value, path string) {
	count := length(list)
	if d.listed += count; count > maxItems || d.listed > maxJSONItems {
		d.fail(list, path, "more than the limit of %d items in one list, or %d in all", maxItems, maxJSONItems)
		return
	}
	out.Set(reflect.MakeSlice(out.Type(), count, count))
	for i, item := range content(list) {
		if d.decode(item, out.Index(i), join(path, strconv.Itoa(i))); d.unshown > maxUnshown {
			break
		}
	}
}

func (d *Document) decodeStruct(node *yaml.Node, out reflect.Value, path string) {
	all := fieldsOf(out.Type())
	entries, ok := keysOf(node, all)
	if !ok {
		d.fail(node, path, "expected a map of keys, found %s", describe(node))
		return
	}
	keys, given := make([]*yaml.Node, len(all)), make([]bool, len(all))
	misspelt := false
	for pair := range slices.Chunk(entries, 2) {
		key, value := pair[0], pair[1]
		i, err := all.find(key.Value)
		switch {
		case d.unshown > maxUnshown:
			return
		case err != nil:
			misspelt = true
			d.fail(key, path, "%w", err)
		case keys[i] != nil:
			d.fail(key, path, "the key %q is repeated; it is also on line %d", key.Value, keys[i].Line)
		default:
			keys[i], given[i] = key, !isAbsent(value)
			if given[i] && node.Kind == yaml.MappingNode {
				d.decodeField(value, out, all[i], join(path, key.Value))
			} else if given[i] {
				d.decodeField(value, out, all[i], path)
			}
		}
	}
	for i, f := range all {
		switch {
		case given[i]:
		case f.required && !misspelt: // a misspelt key is one fault, not two
			d.fail(node, path, "the key %q is missing", f.key)
		case f.fallback != "":
			d.decodeField(scalar(f.fallback), out, f, join(path, f.key))
		}
	}
}

// keysOf returns the pairs that a node gives a struct, spelling out a shorthand.
func keysOf(node *yaml.Node, all fields) ([]*yaml.Node, bool) {
	if node.Kind == yaml.MappingNode {
		return pairs(node), true
	}
	key := all.shorthand()
	for _, f := range all {
		if f.shorthand && node.Kind == yaml.SequenceNode && f.typ.Kind() == reflect.Slice {
			key = f.key
		}
	}
	return []*yaml.Node{scalar(key), node}, key != ""
}

func (d *Document) decodeField(node *yaml.Node, parent reflect.Value, f field, path string) {
	if word := resolve(node); len(f.enum) > 0 && word.Kind == yaml.ScalarNode {
		i := slices.IndexFunc(f.enum, func(name string) bool { return strings.EqualFold(name, word.Value) })
		if i < 0 {
			d.fail(node, path, "%w", suggest.Unknown("value", abridge(word.Value), f.enum))
			return
		}
		node = scalar(f.enum[i])
	}
	target := parent.FieldByIndex(f.index)
	if !f.inline {
		d.decode(node, target, path)
		return
	}
	value := reflect.New(f.typ).Elem()
	if d.decode(node, value, path); target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	target.SetMapIndex(reflect.ValueOf(f.key), value)
}

var thousands = regexp.MustCompile(`^[1-9]\d{0,2}\.000$`)

func setScalar(out reflect.Value, text string) error {
	if custom, ok := out.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return custom.UnmarshalText([]byte(text))
	}
	switch {
	case out.Kind() == reflect.String:
		out.SetString(strings.Clone(text)) // so that the file need not stay in memory
		return nil
	case out.CanInt() && thousands.MatchString(text):
		return fmt.Errorf("%q may have a thousands separator or a decimal point: write the number without either", text)
	case out.CanInt():
		n, err := units.Int(text)
		out.SetInt(n)
		return err
	case out.CanFloat():
		x, err := units.Number(text)
		out.SetFloat(x)
		return err
	}
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		out.SetBool(true)
	case "false", "no", "off":
		out.SetBool(false)
	default:
		return errors.New("expected true or false, found " + strconv.Quote(abridge(text)))
	}
	return nil
}
