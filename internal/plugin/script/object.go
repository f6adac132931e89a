package script

import (
	"fmt"
	"slices"
	"time"
)

// Fields gives the value of each field of the object with an index.
type Fields map[string]func(index int) Value

// Method is a field that is called with one argument: an object of the kind Of, or else a time.
type Method struct {
	Of   *Kind
	Call func(receiver, argument int) Value
	At   func(receiver int, at time.Duration) Value
}

// read checks an argument, and returns the index or the time that it stands for.
func (m *Method) read(given any) (int64, error) {
	if m.Of == nil {
		at, err := Time(given)
		return int64(at), err
	}
	index, err := m.Of.Index(given)
	return int64(index), err
}

func (m *Method) call(receiver int, argument int64) Value {
	if m.Of == nil {
		return m.At(receiver, time.Duration(argument))
	}
	return m.Call(receiver, int(argument))
}

// Kind is a sort of object that a policy can read, such as a host. An object is
// only an index, so its fields are always current, and cost nothing until read.
// From call to call it is known by its field id, if it has one.
type Kind struct {
	Name    string
	Fields  Fields
	Methods map[string]*Method
	objects []object
	// mirror is set while another process holds a copy of the objects.
	mirror *mirror
	// bound keeps Starlark's methods until the next Reset, as scripts fetch them in their innermost loops.
	bound []boundMethods
}

// NewKind returns a kind with some fields, to which more may be added.
func NewKind(name string, fields Fields) *Kind {
	return &Kind{Name: name, Fields: fields, Methods: map[string]*Method{}}
}

type object struct {
	kind  *Kind
	index int
}

// Reset makes n new objects. Those of earlier calls can no longer be used, since
// their indices may now mean something else.
func (k *Kind) Reset(n int) {
	k.objects, k.bound = make([]object, n), nil
	for i := range k.objects {
		k.objects[i] = object{k, i}
	}
}

// Touch says that a function which the policy called has changed an object's fields.
func (k *Kind) Touch(index int) {
	if k.mirror != nil && !slices.Contains(k.mirror.touched, index) {
		k.mirror.touched = append(k.mirror.touched, index)
	}
}

// At returns the object with an index.
func (k *Kind) At(index int) Value { return Value{sort: other, other: &k.objects[index]} }

// List returns a list of the objects with some indices.
func (k *Kind) List(indices []int) Value { return Value{sort: other, other: objects{k, indices}} }

// All returns a list of every object.
func (k *Kind) All() Value { return k.List(upTo(len(k.objects))) }

func upTo(n int) []int {
	indices := make([]int, n)
	for i := range indices {
		indices[i] = i
	}
	return indices
}

// Index returns the index of what a policy gave, which must be a current object of this kind.
func (k *Kind) Index(given any) (int, error) {
	o, ok := given.(*object)
	if !ok || o.kind != k {
		return 0, fmt.Errorf("got %s, want a %s", typeOf(given), k.Name)
	}
	if !o.current() {
		return 0, fmt.Errorf("this %s is from an earlier call; remember its id instead", k.Name)
	}
	return o.index, nil
}

func (o *object) current() bool {
	return o.index < len(o.kind.objects) && o == &o.kind.objects[o.index]
}

func (o *object) String() string {
	if id := o.kind.Fields["id"]; id != nil && o.current() {
		return fmt.Sprintf("%s(%s)", o.kind.Name, id(o.index).starlark())
	}
	return o.kind.Name
}
