package yamlfile

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/tonnage/tonnage/internal/input/suggest"
)

// A field is one key of a struct, as its tags describe it.
type field struct {
	key                         string
	index                       []int
	typ                         reflect.Type
	required, shorthand, inline bool
	fallback                    string
	enum                        []string
}

type fields []field

// Keyed is a map whose entries are keys of the struct that holds it inline.
type Keyed interface{ Keys() []string }

var fieldCache sync.Map // from reflect.Type to fields

func fieldsOf(t reflect.Type) fields {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.(fields)
	}
	var all fields
	var required []string
	for _, f := range reflect.VisibleFields(t) {
		key, option, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		required = append(required, strings.Split(f.Tag.Get("require"), ",")...)
		if option == "inline" {
			for _, key := range reflect.Zero(f.Type).Interface().(Keyed).Keys() {
				all = append(all, field{key: key, index: f.Index, typ: f.Type.Elem(), inline: true})
			}
		}
		if key == "" {
			continue
		}
		all = append(all, field{
			key: key, index: f.Index, typ: f.Type,
			required: option == "required" || slices.Contains(required, key), shorthand: option == "shorthand",
			fallback: f.Tag.Get("default"),
			enum:     strings.FieldsFunc(f.Tag.Get("enum"), func(r rune) bool { return r == ',' }),
		})
	}
	fieldCache.Store(t, all)
	return all
}

func (all fields) find(key string) (int, error) {
	if i := slices.IndexFunc(all, func(f field) bool { return f.key == key }); i >= 0 {
		return i, nil
	}
	keys := make([]string, len(all))
	for i, f := range all {
		keys[i] = f.key
	}
	if scheme, _, isAddress := strings.Cut(key, "://"); isAddress {
		key = scheme + "://..." // A colon lacks its space, and the rest may be a secret.
	}
	return -1, suggest.Unknown("key", abridge(key), keys)
}

// shorthand returns the key that takes a bare value, or "".
func (all fields) shorthand() string {
	if i := slices.IndexFunc(all, func(f field) bool { return f.shorthand }); i >= 0 {
		return all[i].key
	}
	return ""
}
