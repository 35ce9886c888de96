package debuginfo

import (
	"debug/dwarf"
	"reflect"
	"strings"
)

const wordSize = 8

// A Type is a Go type. Each is read once, so pointers to them can be compared.
// An unknown type has the kind reflect.Invalid and no size.
type Type struct {
	Name   string // with import paths and type arguments
	Kind   reflect.Kind
	Size   int64
	Fields []Field // of a struct

	info *Info
	elem dwarf.Offset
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
	if t.elem == 0 {
		return unknownType
	}
	return t.info.typeAt(t.elem)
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

func (in *Info) typeAt(offset dwarf.Offset) *Type {
	t, ok := in.types[offset]
	if !ok {
		in.types[offset] = unknownType // ends a cycle, which only damage can make
		t = in.readType(offset)
		in.types[offset] = t
	}
	return t
}

func (in *Info) readType(offset dwarf.Offset) *Type {
	e, r := in.entry(offset)
	t := &Type{
		Name: attr[string](e, dwarf.AttrName), Kind: reflect.Kind(attr[int64](e, attrKind)),
		Size: max(0, attr[int64](e, dwarf.AttrByteSize)), info: in, elem: attr[dwarf.Offset](e, attrElem),
	}
	switch e.Tag {
	case dwarf.TagTypedef:
		switch t.Kind {
		case reflect.Map, reflect.Chan:
			t.Size = wordSize
		case reflect.Interface:
			t.Size = 2 * wordSize
		default: // a type's declaration, or a type parameter
			return in.typeAt(typeOffset(e))
		}
	case dwarf.TagPointerType:
		t.Kind, t.Size, t.elem = reflect.Pointer, wordSize, typeOffset(e)
		// Generic code shares one shape among all pointers, and calls it *uint8.
		if t.elem == 0 || strings.HasPrefix(t.Name, "go.shape.*uint8") {
			t.Kind, t.elem = reflect.UnsafePointer, 0
		}
	case dwarf.TagArrayType:
		t.Kind, t.elem = reflect.Array, typeOffset(e)
		t.Elem() // a type that holds itself is cut short now, not followed later
	case dwarf.TagStructType:
		if t.Kind != reflect.Slice && t.Kind != reflect.String {
			t.Kind, t.Fields = reflect.Struct, in.readFields(e, r)
		}
	case dwarf.TagSubroutineType:
		t.Kind, t.Size = reflect.Func, wordSize
	case dwarf.TagBaseType:
	default:
		return unknownType
	}
	return t
}

func (in *Info) readFields(parent *dwarf.Entry, r *dwarf.Reader) []Field {
	var fields []Field
	for parent.Children {
		e, _ := r.Next()
		if e == nil || e.Tag != dwarf.TagMember {
			break
		}
		fields = append(fields, Field{attr[string](e, dwarf.AttrName), attr[int64](e, dwarf.AttrDataMemberLoc), in.typeAt(typeOffset(e))})
	}
	return fields
}
