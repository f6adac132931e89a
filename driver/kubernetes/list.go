package kubernetes

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A visitor takes one object. It must not keep the text.
type visitor func(kind string, text []byte) error

// This decoder streams, and reads a large cluster several times sooner than the standard one.
var lenient = jsontext.AllowDuplicateNames(true)

func unmarshal(text []byte, object any) error { return json.Unmarshal(text, object, lenient) }

// readLists visits the items of one or more lists, and returns the last one's token for its next
// page. Without a kind, each item must state its own.
func readLists(r io.Reader, kind string, visit visitor) (next string, err error) {
	d := jsontext.NewDecoder(r, lenient)
	for {
		if token, err := d.ReadToken(); errors.Is(err, io.EOF) {
			return next, nil
		} else if err != nil || token.Kind() != '{' {
			return "", cmp.Or(err, errors.New("expected a list of objects"))
		}
		var page struct {
			Continue string `json:"continue"`
		}
		hasItems := false
		for d.PeekKind() == '"' && err == nil {
			var name jsontext.Token
			switch name, err = d.ReadToken(); {
			case err != nil:
			case name.String() == "items":
				hasItems, err = true, readItems(d, kind, visit)
			case name.String() == "metadata":
				err = json.UnmarshalDecode(d, &page)
			default:
				err = d.SkipValue()
			}
		}
		if err == nil {
			_, err = d.ReadToken()
		}
		if next = page.Continue; err != nil || !hasItems {
			return "", cmp.Or(err, errors.New(`it has no "items", and so is no list`))
		}
	}
}

func readItems(d *jsontext.Decoder, kind string, visit visitor) error {
	if token, err := d.ReadToken(); err != nil || token.Kind() == 'n' {
		return err
	} else if token.Kind() != '[' {
		return errors.New(`"items" is not a list`)
	}
	peek := new(jsontext.Decoder)
	for n := 1; d.PeekKind() != ']'; n++ {
		text, err := d.ReadValue()
		if err != nil {
			return err
		}
		own := kind
		if own == "" {
			peek.Reset(bytes.NewBuffer(text), lenient)
			own = kindOf(peek)
		}
		if own == "" {
			return fmt.Errorf(`item %d has no "kind"`, n)
		} else if err := visit(own, text); err != nil {
			return fmt.Errorf("item %d, a %.40s: %w", n, own, err)
		}
	}
	_, err := d.ReadToken()
	return err
}

// kindOf reads no further than the kind, which kubectl puts near the start.
func kindOf(d *jsontext.Decoder) (kind string) {
	if token, err := d.ReadToken(); err != nil || token.Kind() != '{' {
		return ""
	}
	for d.PeekKind() == '"' {
		if name, err := d.ReadToken(); err == nil && name.String() == "kind" {
			_ = json.UnmarshalDecode(d, &kind) // Anything but text is no kind.
			break
		} else if err != nil || d.SkipValue() != nil {
			break
		}
	}
	return kind
}
