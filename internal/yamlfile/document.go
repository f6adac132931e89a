// Package yamlfile is the strict reader of every YAML or JSON file that users
// write. Each error gives the file, line, column, key and cause.
//
// A Go struct describes a file through its tags:
//
//	yaml:"name"            the key; an embedded struct lends its keys
//	yaml:"name,required"   the key must be there
//	yaml:"name,shorthand"  a bare value or list in place of the map goes here; a list
//	                       prefers a slice, if several keys have this tag
//	default:"5m"           what an absent key reads as
//	enum:"time,space"      the words allowed, in any letter case
//
// Fields are structs, slices, pointers (nil when absent), strings, bools, ints,
// floats, or types that implement [encoding.TextUnmarshaler], such as [Bytes].
// An empty value counts as absent.
//
// A path names a value: keys joined by dots, where an item of a list goes by its
// index from 0 or by its name or id, as in "hosts.0.count" or "hosts.g5.count".
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/source"
)

const (
	maxBytes = 16 << 20
	maxDepth = 64
	// maxItems bounds memory before parsing, which takes hundreds of bytes for each.
	maxItems = 2_000_000
	// maxAliased bounds the values that aliases add to those written out.
	maxAliased = 1_000_000
	maxErrors  = 20
)

// Document is a parsed file, and the errors found in it so far.
type Document struct {
	name string
	root *yaml.Node
	// overrides maps each node that came from an override to its "key=value".
	overrides map[*yaml.Node]string
	errs      []error
	unshown   int
}

// Read parses the file at path.
func Read(path string) (*Document, error) {
	file, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(file.Name, file.Text)
}

// Parse parses text, which errors will call by the given name.
func Parse(name, text string) (*Document, error) {
	root, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	if isAbsent(root) {
		return nil, fault.Inputf("%s: the file is empty", name)
	}
	return &Document{name: name, root: root, overrides: map[*yaml.Node]string{}}, nil
}

// parse returns the one document in text, or nil if there is none.
func parse(name, text string) (*yaml.Node, error) {
	if len(text) > maxBytes {
		return nil, fault.Inputf("%s: larger than the limit of %d MiB", name, maxBytes>>20)
	}
	if strings.Count(text, ",")+strings.Count(text, "- ") > maxItems {
		return nil, fault.Inputf("%s: more than the limit of %d items, counted by their commas and dashes", name, maxItems)
	}
	loader, err := yaml.NewLoader(strings.NewReader(joinSurrogates(text)))
	if err != nil {
		return nil, err
	}
	var root *yaml.Node
	for {
		node := new(yaml.Node)
		if err := loader.Load(node); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxError(name, text, err)
		}
		if node.Kind == yaml.DocumentNode && len(node.Content) == 1 {
			node = node.Content[0]
		}
		if isAbsent(node) {
			continue
		}
		if root != nil {
			return nil, errorAt(name, node, "a second document starts here, and only one is allowed")
		}
		root = node
	}
	if root == nil {
		return nil, nil
	}
	budget := maxAliased
	return root, checkLimits(name, root, nil, 1, &budget)
}

func errorAt(name string, node *yaml.Node, format string, args ...any) error {
	return fault.Inputf("%s:%d:%d: %s", name, node.Line, node.Column, fmt.Sprintf(format, args...))
}

func syntaxError(name, text string, err error) error {
	cause, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fault.Inputf("%s: %w", name, err)
	}
	message := cause.Message
	if cause.ContextMsg != "" && cause.ContextMark.Line > 0 {
		message += fmt.Sprintf(" (%s from line %d)", cause.ContextMsg, cause.ContextMark.Line)
	}
	if cause.Mark.Line == 0 {
		return fault.Inputf("%s: %s", name, message)
	}
	return fault.Inputf("%s:%d:%d: %s%s", name, cause.Mark.Line, max(cause.Mark.Column, 1), message, unseenCause(text, cause.Mark.Line))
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
		return errorAt(name, node, "nested deeper than the limit of %d levels", maxDepth)
	}
	if via == nil && node.Kind == yaml.AliasNode {
		via = node
	}
	if via != nil {
		if *budget--; *budget < 0 {
			return errorAt(name, via, "aliases expand past the limit of %d values", maxAliased)
		}
	}
	for _, child := range resolve(node).Content {
		if err := checkLimits(name, child, via, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

// Errorf records a fault of the value at path, or of its nearest parent if the
// file leaves it out. [Document.Err] returns it.
func (d *Document) Errorf(path, format string, args ...any) {
	d.fail(d.nearest(path), path, format, args...)
}

// Where returns the place and path of a value, as errors lead with them.
func (d *Document) Where(path string) string { return d.where(d.nearest(path), path) }

// Err returns the faults recorded so far, one a line, or nil.
func (d *Document) Err() error {
	err := errors.Join(d.errs...)
	if d.unshown > 0 {
		err = fmt.Errorf("%w\n%s: and %d more", err, d.name, d.unshown)
	}
	return fault.Input(err)
}

func (d *Document) fail(node *yaml.Node, path, format string, args ...any) {
	if len(d.errs) == maxErrors {
		d.unshown++
		return
	}
	d.errs = append(d.errs, fmt.Errorf("%s: %w", d.where(node, path), fmt.Errorf(format, args...)))
}

func (d *Document) where(node *yaml.Node, path string) string {
	if override, ok := d.overrides[node]; ok {
		return fmt.Sprintf("%s: override %s", d.name, override)
	}
	place := fmt.Sprintf("%s:%d:%d", d.name, node.Line, node.Column)
	if path == "" {
		return place
	}
	return place + ": " + path
}
