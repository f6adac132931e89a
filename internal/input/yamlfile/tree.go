package yamlfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isAbsent(node *yaml.Node) bool {
	return node == nil || node.Kind == 0 || resolve(node).ShortTag() == "!!null"
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "a map of keys"
	case yaml.SequenceNode:
		return "a list"
	}
	return strconv.Quote(abridge(node.Value))
}

func abridge(text string) string {
	if start := fmt.Sprintf("%.40s", text); len(start) < len(text) {
		return start + "..."
	}
	return text
}

// pairs returns a map's keys and values, alternating, with what "<<" merges in
// after its own. Repeats among its own keys stay, for the decoder to report.
func pairs(mapping *yaml.Node) []*yaml.Node {
	if isDeferred(mapping) {
		return collect(mapping) // JSON merges nothing.
	}
	var own, merged []*yaml.Node
	for pair := range slices.Chunk(mapping.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		if key.Value != "<<" || key.Tag != "!!merge" || isDeferred(value) || slices.ContainsFunc(sources, func(n *yaml.Node) bool { return resolve(n).Kind != yaml.MappingNode }) {
			own = append(own, key, pair[1])
			continue
		}
		for _, source := range sources {
			merged = append(merged, pairs(resolve(source))...)
		}
	}
	if len(merged) == 0 {
		return own
	}
	taken := map[string]bool{}
	for pair := range slices.Chunk(own, 2) {
		taken[pair[0].Value] = true
	}
	for pair := range slices.Chunk(merged, 2) {
		if !taken[pair[0].Value] {
			taken[pair[0].Value] = true
			own = append(own, pair...)
		}
	}
	return own
}

// valueIndex returns where the value of key lies among pairs, or -1.
func valueIndex(pairs []*yaml.Node, key string) int {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i].Value == key {
			return i + 1
		}
	}
	return -1
}

// child returns the value at one step of a path, or nil.
func child(node *yaml.Node, step string) *yaml.Node {
	// Many errors may lie in one list, so what is searched once is kept.
	if node = resolve(node); deferredItems(node) <= maxItems {
		expand(node)
	}
	switch node.Kind {
	case yaml.MappingNode:
		entries := pairs(node)
		if i := valueIndex(entries, step); i >= 0 {
			return entries[i]
		}
	case yaml.SequenceNode:
		if i := itemIndex(node, step); i >= 0 {
			return node.Content[i]
		}
	}
	return nil
}

func itemIndex(list *yaml.Node, step string) int {
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list.Content) {
		return i
	}
	return slices.IndexFunc(list.Content, func(item *yaml.Node) bool { return step != "" && itemName(item) == step })
}

func itemName(item *yaml.Node) string {
	if resolve(item).Kind != yaml.MappingNode {
		return ""
	}
	for _, key := range []string{"name", "id"} {
		if name := child(item, key); name != nil {
			return resolve(name).Value
		}
	}
	return ""
}

// nearest returns the value at path, or its nearest parent that exists.
func (d *Document) nearest(path string) *yaml.Node {
	node := d.root
	for step := range strings.SplitSeq(path, ".") {
		next := child(node, step)
		if next == nil {
			break
		}
		node = next
	}
	return node
}

func join(path, step string) string {
	if path == "" {
		return step
	}
	return path + "." + step
}
