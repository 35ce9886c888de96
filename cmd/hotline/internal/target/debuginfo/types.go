package debuginfo

import "reflect"

const wordSize = 8

// Generic code is compiled once for each shape of its type arguments. All pointers
// have the same shape.
const (
	shapePrefix  = "go.shape."
	pointerShape = shapePrefix + "*uint8"
)

// A Type is a Go type. Each is read once, so pointers to them can be compared.
// An unknown type has the kind reflect.Invalid and no size.
type Type struct {
	Name   string // with import paths and type arguments
	Kind   reflect.Kind
	Size   int64
	Fields []Field // of a struct

	elem func() *Type
}

// A Field is a field of a struct.
type Field struct {
	Name   string
	Offset int64
	Type   *Type
}

var unknownType = new(Type)

// Elem returns the element type of an array, slice, map or channel, or what a
// pointer points to.
func (t *Type) Elem() *Type {
	if t.elem == nil {
		return unknownType
	}
	return t.elem()
}

// Field returns the struct's field with the given name. If there is none, the
// result's type is unknown.
func (t *Type) Field(name string) Field {
	for _, f := range t.Fields {
		if f.Name == name {
			return f
		}
	}
	return Field{Type: unknownType}
}

// FieldAt returns the struct's field that holds the byte at offset.
func (t *Type) FieldAt(offset int64) (Field, bool) {
	for _, f := range t.Fields {
		if f.Offset <= offset && offset < f.Offset+f.Type.Size {
			return f, true
		}
	}
	return Field{}, false
}
