package yamlfile

import (
	"encoding/json"
	"iter"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// A map or list may be deferred: its Value holds its text, known to be well formed, and
// its content is made when asked for and then dropped. Nodes for all of 100,000 VMs take
// 335 MB against 53, and encoding/json gives no line for a bad key or value.
func isDeferred(node *yaml.Node) bool {
	return node.Value != "" && (node.Kind == yaml.MappingNode || node.Kind == yaml.SequenceNode)
}

// content yields a list's items, or a map's keys and values in turn.
func content(node *yaml.Node) iter.Seq2[int, *yaml.Node] {
	return func(yield func(int, *yaml.Node) bool) {
		for i, item := range node.Content {
			if !yield(i, item) {
				return
			}
		}
		if !isDeferred(node) {
			return
		}
		c := cursor{text: node.Value, at: 1, line: node.Line, lineStart: 1 - node.Column}
		for i := 0; c.more() && yield(i, c.node()); i++ {
		}
	}
}

// length returns how many nodes content yields.
func length(node *yaml.Node) int {
	if !isDeferred(node) {
		return len(node.Content)
	}
	c, count := cursor{text: node.Value, at: 1}, 0
	for ; c.more(); count++ {
		c.skip()
	}
	return count
}

// expand makes a deferred node keep its content.
func expand(node *yaml.Node) {
	if isDeferred(node) {
		node.Content, node.Value = collect(node), ""
	}
}

func collect(node *yaml.Node) (all []*yaml.Node) {
	for _, item := range content(node) {
		all = append(all, item)
	}
	return all
}

// A cursor moves through valid JSON, or a YAML list of samples.
type cursor struct {
	text     string
	at, line int
	// lineStart is where the line would start if each character were a byte.
	lineStart int
}

func (c *cursor) column() int { return c.at - c.lineStart + 1 }

// more moves to the next value, and reports whether one comes before a closing bracket.
func (c *cursor) more() bool {
	for ; c.at < len(c.text); c.at++ {
		switch c.text[c.at] {
		case '\n':
			c.line, c.lineStart = c.line+1, c.at+1
		case ' ', '\t', '\r', ',', ':':
		case ']', '}':
			return false
		default:
			return true
		}
	}
	return false
}

// node returns the value at the cursor, and moves past it.
func (c *cursor) node() *yaml.Node {
	node, start := &yaml.Node{Kind: yaml.ScalarNode, Line: c.line, Column: c.column()}, c.at
	c.skip()
	switch node.Value = c.text[start:c.at]; {
	case node.Value[0] == '{':
		node.Kind = yaml.MappingNode
	case node.Value[0] == '[':
		node.Kind = yaml.SequenceNode
	case node.Value[0] == '"':
		node.Value = unquote(node.Value)
	case node.Value == "null", node.Value == "~":
		node.Tag = "!!null"
	}
	return node
}

func unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(quoted), &text) // It is known to be valid.
	return text
}

// skip moves past the value at the cursor.
func (c *cursor) skip() {
	switch c.text[c.at] {
	case '"':
		for c.at++; c.text[c.at] != '"'; c.at++ {
			if c.text[c.at] == '\\' {
				c.at++
			} else if !utf8.RuneStart(c.text[c.at]) {
				c.lineStart++
			}
		}
		c.at++
	case '[', '{':
		if !c.skipNumbers() {
			for c.at++; c.more(); {
				c.skip()
			}
			c.at++
		}
	default:
		for c.at < len(c.text) && !endsWord(c.text[c.at]) {
			c.at++
		}
	}
}

func endsWord(b byte) bool { return b <= ' ' || b == ',' || b == ']' || b == '}' }

// skipNumbers leaps over a list with no quotes or brackets in it, if one is at the cursor.
func (c *cursor) skipNumbers() bool {
	if c.text[c.at] != '[' {
		return false
	}
	list := c.text[c.at : c.at+strings.IndexByte(c.text[c.at:], ']')+1]
	if list == "" || strings.Contains(list, `"`) || strings.Contains(list, "{") || strings.Contains(list[1:], "[") {
		return false
	}
	if lines := strings.Count(list, "\n"); lines > 0 {
		c.line, c.lineStart = c.line+lines, c.at+strings.LastIndexByte(list, '\n')+1
	}
	c.at += len(list)
	return true
}
