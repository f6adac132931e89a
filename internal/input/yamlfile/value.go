package yamlfile

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Value is a field that takes any YAML, to be judged later. An empty one is "null".
type Value struct{ node *yaml.Node }

// Root returns the whole document.
func (d *Document) Root() Value { return Value{d.root} }

// Items returns the items of a list, and whether the value is one.
func (v Value) Items() (items []Value, ok bool) {
	if isAbsent(v.node) || resolve(v.node).Kind != yaml.SequenceNode {
		return nil, false
	}
	for _, item := range resolve(v.node).Content {
		items = append(items, Value{item})
	}
	return items, true
}

// Entry is a key of a map and its value.
type Entry struct {
	Key   string
	Value Value
}

// Entries returns the entries of a map in order, repeats included, and whether the value is one.
func (v Value) Entries() (entries []Entry, ok bool) {
	if isAbsent(v.node) || resolve(v.node).Kind != yaml.MappingNode {
		return nil, false
	}
	for pair := range slices.Chunk(pairs(resolve(v.node)), 2) {
		entries = append(entries, Entry{pair[0].Value, Value{pair[1]}})
	}
	return entries, true
}

// Text returns a single value as it reads, or "" for anything else.
func (v Value) Text() string {
	if isAbsent(v.node) {
		return ""
	}
	return resolve(v.node).Value
}

// String returns the value as one line of YAML, without comments or aliases.
func (v Value) String() string {
	var parts []string
	if items, ok := v.Items(); ok {
		for _, item := range items {
			parts = append(parts, item.String())
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	if entries, ok := v.Entries(); ok {
		for _, entry := range entries {
			parts = append(parts, quote(entry.Key)+": "+entry.Value.String())
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if isAbsent(v.node) {
		return "null"
	}
	return quote(v.Text())
}

// quote leaves text bare only if it reads back as itself, alone and in a list.
func quote(text string) string {
	if node, err := parse("", text); err == nil && !isAbsent(node) && node.Value == text && !strings.ContainsAny(text, ",[]{}:?\n") {
		return text
	}
	return strconv.Quote(text)
}
