package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.starlark.net/starlark"
)

// Fields gives the value of each field of the object with an index.
type Fields map[string]func(index int) starlark.Value

// Kind is a sort of object that a script can read, such as a host. An object is
// only an index, so its fields are always current, and cost nothing until read.
type Kind struct {
	Name    string
	Fields  Fields
	objects []object
	resets  int
}

// Reset makes n new objects. Those of earlier calls can no longer be used, since
// their indices may now mean something else.
func (k *Kind) Reset(n int) {
	k.objects, k.resets = make([]object, n), k.resets+1
	for i := range k.objects {
		k.objects[i] = object{k, i}
	}
}

// At returns the object with an index.
func (k *Kind) At(index int) starlark.Value { return &k.objects[index] }

// List returns a new list of the objects with some indices.
func (k *Kind) List(indices []int) starlark.Value {
	values := make([]starlark.Value, len(indices))
	for i, index := range indices {
		values[i] = k.At(index)
	}
	return starlark.NewList(values)
}

// All returns a new list of every object.
func (k *Kind) All() starlark.Value {
	values := make([]starlark.Value, len(k.objects))
	for i := range values {
		values[i] = k.At(i)
	}
	return starlark.NewList(values)
}

// Index returns the index of a value, which must be a current object of this kind.
func (k *Kind) Index(v starlark.Value) (int, error) {
	o, ok := v.(*object)
	if !ok || o.kind != k {
		return 0, fmt.Errorf("got %s, want a %s", v.Type(), k.Name)
	}
	if o.index >= len(k.objects) || o != &k.objects[o.index] {
		return 0, fmt.Errorf("this %s is from an earlier call; remember its id instead", k.Name)
	}
	return o.index, nil
}

// Method makes a field that is called with one object of this kind. Bound methods
// are kept until the next Reset, as scripts fetch them in their innermost loops.
func (k *Kind) Method(name string, body func(receiver, argument int) starlark.Value) func(int) starlark.Value {
	var bound []starlark.Value
	var boundAt int
	return func(receiver int) starlark.Value {
		if boundAt != k.resets {
			bound, boundAt = nil, k.resets
		}
		for len(bound) <= receiver {
			bound = append(bound, nil)
		}
		if bound[receiver] == nil {
			bound[receiver] = k.bind(name, receiver, body)
		}
		return bound[receiver]
	}
}

func (k *Kind) bind(name string, receiver int, body func(receiver, argument int) starlark.Value) starlark.Value {
	resets := k.resets
	return Function(name, 1, func(args starlark.Tuple) (starlark.Value, error) {
		argument, err := k.Index(args[0])
		if err != nil {
			return nil, err
		}
		if resets != k.resets {
			return nil, errors.New("it is from an earlier call")
		}
		return body(receiver, argument), nil
	})
}

type object struct {
	kind  *Kind
	index int
}

func (o *object) Type() string          { return o.kind.Name }
func (o *object) Freeze()               {}
func (o *object) Truth() starlark.Bool  { return true }
func (o *object) Hash() (uint32, error) { return starlark.MakeInt(o.index).Hash() }
func (o *object) AttrNames() []string   { return slices.Sorted(maps.Keys(o.kind.Fields)) }

func (o *object) String() string {
	if id, _ := o.Attr("id"); id != nil {
		return fmt.Sprintf("%s(%s)", o.kind.Name, id)
	}
	return o.kind.Name
}

func (o *object) Attr(name string) (starlark.Value, error) {
	if _, err := o.kind.Index(o); err != nil {
		return nil, err
	}
	if field, ok := o.kind.Fields[name]; ok {
		return field(o.index), nil
	}
	return nil, starlark.NoSuchAttrError(fmt.Sprintf("a %s has no field %s", o.kind.Name, name))
}
