package yamlfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

func (d *Document) override(t reflect.Type, path, text string) {
	label := path + "=" + abridge(text)
	value, err := parse("its value", text)
	if err == nil {
		if value == nil {
			value = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
		}
		d.label(value, label)
		var root *yaml.Node
		if root, err = d.replace(d.root, t, strings.Split(path, "."), value); err == nil {
			d.root = root
			return
		}
	}
	place := new(yaml.Node)
	d.label(place, label)
	d.fail(place, path, "%w", err)
}

func (d *Document) label(node *yaml.Node, label string) {
	d.overrides[node] = label
	for _, child := range node.Content {
		d.label(child, label)
	}
}

// replace returns node, of type t, with value at the end of steps. It copies the
// nodes on the way, so that other aliases of them keep what they had.
func (d *Document) replace(node *yaml.Node, t reflect.Type, steps []string, value *yaml.Node) (*yaml.Node, error) {
	if len(steps) == 0 {
		return value, nil
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if isScalar(t) {
		return nil, fmt.Errorf("a single value has no part %q", steps[0])
	}
	original, changed := value, yaml.Node{Kind: yaml.MappingNode}
	if !isAbsent(node) {
		original = resolve(node)
		changed = *original
	}
	if label, ok := d.overrides[original]; ok {
		d.overrides[&changed] = label
	}
	i, inner, err := openSlot(&changed, original, t, steps[0])
	if err != nil {
		return nil, err
	}
	changed.Content[i], err = d.replace(changed.Content[i], inner, steps[1:], value)
	return &changed, err
}

// openSlot gives node content of its own, and returns where in it one step leads
// and the type found there. Node is a copy of original, or a new map.
func openSlot(node, original *yaml.Node, t reflect.Type, step string) (int, reflect.Type, error) {
	if t == reflect.TypeFor[Selection]() {
		if t = reflect.TypeFor[Labels](); node.Kind == yaml.SequenceNode {
			t = reflect.TypeFor[[]string]()
		}
	}
	if t.Kind() == reflect.Slice {
		i := -1
		if node.Kind == yaml.SequenceNode {
			i = itemIndex(node, step)
		}
		if i < 0 {
			return 0, nil, fmt.Errorf("the list has no item %q; give an item's name, or its index from 0", step)
		}
		node.Content = slices.Clone(node.Content)
		return i, t.Elem(), nil
	}
	var all fields
	if t.Kind() == reflect.Map {
		all = fields{{key: step, typ: t.Elem()}}
	} else {
		all = fieldsOf(t)
	}
	f, err := all.find(step)
	if err != nil {
		return 0, nil, err
	}
	entries, ok := keysOf(node, all)
	if !ok {
		return 0, nil, fmt.Errorf("expected a map of keys, found %s", describe(node))
	}
	if node.Kind != yaml.MappingNode {
		entries[1] = original
	}
	if valueIndex(entries, step) < 0 {
		entries = append(entries, scalar(step), nil)
	}
	node.Kind, node.Tag, node.Value, node.Content = yaml.MappingNode, "!!map", "", entries
	return valueIndex(entries, step), all[f].typ, nil
}
