package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/tonnage/tonnage/internal/fault"
)

const (
	// maxBytes and maxItems bound memory before parsing, which takes hundreds of bytes a node.
	maxBytes = 16 << 20
	maxItems = 2_000_000
	// maxDepth bounds recursion; our files nest a few levels deep.
	maxDepth = 64
	// maxAliased bounds the values that aliases add to those written out. Long text counts as many.
	maxAliased = 1_000_000
)

const tooDeep = "nested deeper than the limit of %d levels"

// parse returns the one document in text, or nil if there is none. No node is deferred.
func parse(name, text string) (*yaml.Node, error) {
	if err := checkSize(name, text); err != nil {
		return nil, err
	}
	if !isJSON(text, nil) {
		return parseYAML(name, shorten(text, nil))
	}
	root, err := parseJSON(name, text)
	if err != nil {
		return nil, err
	}
	expandAll(root)
	return root, nil
}

func expandAll(node *yaml.Node) {
	expand(node)
	for _, item := range node.Content {
		expandAll(item)
	}
}

// parseLarge is parse, but it defers all of JSON, and YAML's lists of samples.
func parseLarge(name, text string) (*yaml.Node, error) {
	lists := sampleLists(text)
	if isJSON(text, lists) {
		return parseJSON(name, text)
	}
	if strings.Contains(text, marker) {
		lists = nil
	}
	short := shorten(text, lists)
	for tries := 1; ; tries++ {
		if err := checkSize(name, short.text); err != nil && startsLikeJSON(text) {
			return nil, jsonError(name, text)
		} else if err != nil {
			return nil, fmt.Errorf("%w: write it as JSON, which may be far larger", err)
		}
		root, err := parseYAML(name, short)
		if err != nil || len(short.found) == len(short.lists) {
			return root, err
		}
		// Some of what looked like a list was part of a string or a comment.
		if tries > 1 {
			short.found = nil
		}
		short = shorten(text, short.found)
	}
}

func checkSize(name, text string) error {
	if len(text) > maxBytes {
		return fault.Inputf("%s: larger than the limit of %d MiB", name, maxBytes>>20)
	}
	items := strings.Count(text, ":") // A colon brings a key as well as a value.
	for _, mark := range []string{":", ",", "[", "{", "?", "- ", "-\t", "-\r", "-\n"} {
		items += strings.Count(text, mark)
	}
	if items > maxItems {
		return fault.Inputf("%s: more than the limit of %d keys and values, counted by their punctuation", name, maxItems)
	}
	return nil
}

func parseYAML(name string, short *shortened) (*yaml.Node, error) {
	if !utf8.ValidString(short.text) {
		return nil, notUTF8(name, short.file)
	}
	loader, err := yaml.NewLoader(strings.NewReader(short.text))
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	for {
		node := new(yaml.Node)
		if err := loader.Load(node); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxError(name, short, err)
		}
		if node.Kind == yaml.DocumentNode && len(node.Content) == 1 {
			node = node.Content[0]
		}
		if isAbsent(node) {
			continue
		}
		if short.restore(node); root != nil {
			return nil, placeOf(node).errorf(name, "a second document starts here, and only one is allowed")
		}
		root = node
	}
	if root == nil {
		return nil, nil
	}
	budget := maxAliased
	return root, checkLimits(name, root, nil, 1, &budget)
}

func syntaxError(name string, short *shortened, err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fault.Inputf("%s: %w", name, err)
	}
	short.inFile(&cause.Mark.Line, &cause.Mark.Column)
	short.inFile(&cause.ContextMark.Line, &cause.ContextMark.Column)
	message := cause.Message
	if cause.ContextMsg != "" && cause.ContextMark.Line > 0 {
		message += fmt.Sprintf(" (%s from line %d)", cause.ContextMsg, cause.ContextMark.Line)
	}
	if cause.Mark.Line == 0 {
		return fault.Inputf("%s: %s", name, message)
	}
	return place{cause.Mark.Line, max(cause.Mark.Column, 1)}.errorf(name, "%s%s", message, unseenCause(short.file, cause.Mark.Line))
}

// unseenCause names what an editor does not show, on a faulty line or the one above.
func unseenCause(text string, faulty int) string {
	number := 0
	for line := range strings.Lines(text) {
		switch number++; {
		case number < faulty-1 || number > faulty:
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Sprintf("; line %d is indented with a tab: use spaces", number)
		case strings.Contains(line, "\u00a0"):
			return fmt.Sprintf("; line %d has a no-break space: type a plain one", number)
		}
	}
	return ""
}

// checkLimits walks the tree as decoding will, so that nothing later need guard
// against depth, cycles or aliases that multiply. Via is the outermost alias followed.
func checkLimits(name string, node, via *yaml.Node, depth int, budget *int) error {
	if depth > maxDepth {
		return placeOf(node).errorf(name, tooDeep, maxDepth)
	}
	if via == nil && node.Kind == yaml.AliasNode {
		via = node
	}
	if via != nil {
		if *budget -= 1 + deferredItems(resolve(node)) + len(resolve(node).Value)/100; *budget < 0 {
			return placeOf(via).errorf(name, "aliases expand past the limit of %d values", maxAliased)
		}
	}
	for _, child := range resolve(node).Content {
		if err := checkLimits(name, child, via, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

func deferredItems(node *yaml.Node) int {
	if !isDeferred(node) {
		return 0
	}
	return length(node)
}
