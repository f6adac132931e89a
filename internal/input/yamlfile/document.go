// Package yamlfile is the strict reader of every YAML or JSON file that users
// write. Each error gives the file, line, column, key and cause.
//
// A Go struct describes a file through its tags:
//
//	yaml:"name"            the key; an embedded struct lends its keys
//	yaml:"name,required"   the key must be there
//	yaml:"name,shorthand"  a bare value or list in place of the map goes here; a list
//	                       prefers a slice, if several keys have this tag
//	yaml:",inline"         a [Keyed] map lends its keys
//	require:"cpu,memory"   these keys of an embedded struct must be there
//	default:"5m"           what an absent key reads as
//	enum:"time,space"      the words allowed, in any letter case
//
// Fields are structs, slices, maps by name, pointers (nil when absent), strings, bools, ints,
// floats, or types that implement [encoding.TextUnmarshaler], such as [Bytes].
// An empty value counts as absent.
//
// A path names a value: keys joined by dots, where an item of a list goes by its
// index from 0 or by its name or id, as in "hosts.0.count" or "hosts.g5.count".
package yamlfile

import (
	"errors"
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

const (
	// maxErrors is about a screen of them.
	maxErrors = 20
	// maxUnshown is how many more are counted before decoding gives up.
	maxUnshown = 1000
)

// Document is a parsed file, and the errors found in it so far.
type Document struct {
	name string
	root *yaml.Node
	// overrides maps each node that came from an override to its "key=value".
	overrides map[*yaml.Node]string
	errs      []error
	unshown   int
	// listed counts the items of the lists decoded so far.
	listed int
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
func Parse(name, text string) (*Document, error) { return newDocument(name, text, parse) }

// ParseLarge is [Parse] for a file that programs write. It takes JSON, and YAML's
// lists of [Samples] in brackets, at any size and in little memory. The document
// takes no overrides, and has no [Value].
func ParseLarge(name, text string) (*Document, error) { return newDocument(name, text, parseLarge) }

func newDocument(name, text string, parse func(name, text string) (*yaml.Node, error)) (*Document, error) {
	root, err := parse(name, text)
	if err != nil {
		return nil, err
	}
	if isAbsent(root) {
		return nil, fault.Inputf("%s: the file is empty", name)
	}
	return &Document{name: name, root: root, overrides: map[*yaml.Node]string{}}, nil
}

// Errorf records a fault of the value at path, or of its nearest parent if the
// file leaves it out. [Document.Err] returns it.
func (d *Document) Errorf(path, format string, args ...any) {
	if len(d.errs) == maxErrors {
		d.unshown++ // without the search for its place
		return
	}
	d.fail(d.nearest(path), path, format, args...)
}

// Where returns the place and path of a value, as errors lead with them.
func (d *Document) Where(path string) string { return d.where(d.nearest(path), path) }

// Err returns the faults recorded so far, one a line, or nil.
func (d *Document) Err() error {
	err := errors.Join(d.errs...)
	if d.unshown > maxUnshown {
		err = fmt.Errorf("%w\n%s: and over %d more", err, d.name, maxUnshown)
	} else if d.unshown > 0 {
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
