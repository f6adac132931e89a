package yamlfile

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/tonnage/tonnage/internal/fault"
)

// maxJSONItems bounds the keys and values of a file, other than lists of numbers.
const maxJSONItems = 30_000_000

func startsLikeJSON(text string) bool {
	return strings.HasPrefix(strings.TrimLeft(text, " \t\r\n"), "{")
}

// isJSON passes over the lists of samples, which are known to be well formed.
func isJSON(text string, samples []span) bool {
	if !startsLikeJSON(text) {
		return false
	}
	var rest []byte
	copied := 0
	for _, list := range samples {
		rest = append(rest, text[copied:list.start+1]...)
		if items := text[list.start:list.end]; strings.Contains(items, "\n") || strings.Contains(items, "\r") {
			rest = append(rest, '\n') // which no string may hold
		}
		copied = list.end - 1
	}
	return json.Valid(append(rest, text[copied:]...))
}

// parseJSON returns valid JSON as one deferred node.
func parseJSON(name, text string) (*yaml.Node, error) {
	if !utf8.ValidString(text) {
		return nil, notUTF8(name, text)
	}
	c := cursor{text: text, line: 1}
	c.more()
	root := &yaml.Node{Kind: yaml.MappingNode, Value: text[c.at:], Line: c.line, Column: c.column()}
	budget := maxJSONItems
	return root, c.checkLimits(name, 1, &budget)
}

// checkLimits moves past the value at the cursor.
func (c *cursor) checkLimits(name string, depth int, budget *int) error {
	start := place{c.line, c.column()}
	switch *budget--; {
	case depth > maxDepth:
		return start.errorf(name, tooDeep, maxDepth)
	case *budget < 0:
		return fault.Inputf("%s: more than the limit of %d keys and values", name, maxJSONItems)
	case c.text[c.at] != '[' && c.text[c.at] != '{':
		c.skip()
		return nil
	case c.skipNumbers():
		return nil
	}
	c.at++
	for count := 1; c.more(); count++ {
		if count > maxItems {
			return start.errorf(name, "more than the limit of %d items in one list or map", maxItems)
		}
		if err := c.checkLimits(name, depth+1, budget); err != nil {
			return err
		}
	}
	c.at++
	return nil
}

// jsonError says why text is not JSON.
func jsonError(name, text string) error {
	err := json.Unmarshal([]byte(text), new(struct{}))
	cause, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return fault.Inputf("%s: %w", name, err)
	}
	return place{1, 1}.after(text[:max(cause.Offset-1, 0)]).errorf(name, "%w", err)
}

func notUTF8(name, text string) error {
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) {
			break
		}
	}
	return fault.At(name, number, "this is not UTF-8: save the file as UTF-8")
}
