package yamlfile

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Labels is a map of names to text, which may also be written as a list of "name=text".
type Labels map[string]string

// Selection is a list of ids, or a map of the labels to select by.
type Selection struct {
	IDs    []string
	Labels Labels
}

// maxMapKeys bounds the labels or resources of one host or VM; Kubernetes nodes have a few hundred.
const maxMapKeys = 1000

func (d *Document) decodeSelection(node *yaml.Node, out *Selection, path string) {
	switch node.Kind {
	case yaml.SequenceNode:
		d.decodeList(node, reflect.ValueOf(&out.IDs).Elem(), path)
	case yaml.MappingNode:
		if d.decodeMap(node, reflect.ValueOf(&out.Labels).Elem(), path); length(node) == 0 {
			d.fail(node, path, "give at least one label to select by")
		}
	default:
		d.fail(node, path, "expected a list of ids or a map of labels, found %s", describe(node))
	}
}

func (d *Document) decodeMap(node *yaml.Node, out reflect.Value, path string) {
	var entries []*yaml.Node
	switch isLabels := out.Type() == reflect.TypeFor[Labels](); {
	case length(node) > 2*maxMapKeys:
		d.fail(node, path, "more than the limit of %d names", maxMapKeys)
	case node.Kind == yaml.MappingNode:
		entries = pairs(node)
	case node.Kind == yaml.SequenceNode && isLabels:
		entries = d.labelPairs(node, path)
	default:
		d.fail(node, path, "expected a map of names, found %s", describe(node))
	}
	if len(entries) > 0 {
		out.Set(reflect.MakeMap(out.Type()))
	}
	for pair := range slices.Chunk(entries, 2) {
		name, value := reflect.ValueOf(strings.Clone(pair[0].Value)), reflect.New(out.Type().Elem()).Elem()
		if pair[0].Kind != yaml.ScalarNode || strings.Contains(name.String(), "=") {
			d.fail(pair[0], path, `a name is a single word without "="; in a map, write name: value`)
			continue
		} else if out.MapIndex(name).IsValid() {
			d.fail(pair[0], path, "%q is repeated", abridge(name.String()))
		}
		d.decode(pair[1], value, join(path, name.String()))
		out.SetMapIndex(name, value)
	}
}

// labelPairs returns the keys and values that a list of labels stands for.
func (d *Document) labelPairs(list *yaml.Node, path string) (entries []*yaml.Node) {
	for i, item := range content(list) {
		var text string
		d.decode(item, reflect.ValueOf(&text).Elem(), join(path, strconv.Itoa(i)))
		name, value, _ := strings.Cut(text, "=")
		key := scalar(name)
		key.Line, key.Column = item.Line, item.Column
		entries = append(entries, key, scalar(value))
	}
	return entries
}
