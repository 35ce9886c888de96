package debuginfo

import (
	"debug/dwarf"
	"reflect"
	"strings"
)

func (d *dwarfReader) typeAt(offset dwarf.Offset) *Type {
	t, ok := d.types[offset]
	if !ok {
		d.types[offset] = unknownType // ends a cycle, which only damage can make
		t = d.readType(offset)
		d.types[offset] = t
	}
	return t
}

func (d *dwarfReader) readType(offset dwarf.Offset) *Type {
	e, r := d.entry(offset)
	t := &Type{
		Name: attr[string](e, dwarf.AttrName), Kind: reflect.Kind(attr[int64](e, attrKind)),
		Size: max(0, attr[int64](e, dwarf.AttrByteSize)),
	}
	elem := attr[dwarf.Offset](e, attrElem)
	t.elem = func() *Type { return d.typeAt(elem) }
	switch e.Tag {
	case dwarf.TagTypedef:
		switch t.Kind {
		case reflect.Map, reflect.Chan:
			t.Size = d.wordSize
		case reflect.Interface:
			t.Size = 2 * d.wordSize
		default: // a type's declaration, or a type parameter
			return d.typeAt(typeOffset(e))
		}
	case dwarf.TagPointerType:
		t.Kind, t.Size, elem = reflect.Pointer, d.wordSize, typeOffset(e)
		if elem == 0 || strings.HasPrefix(t.Name, pointerShape) {
			t.Kind, elem = reflect.UnsafePointer, 0
		}
	case dwarf.TagArrayType:
		array := d.typeAt(typeOffset(e)) // a type that holds itself is cut short now, not followed later
		t.Kind, t.elem = reflect.Array, func() *Type { return array }
	case dwarf.TagStructType:
		if t.Kind != reflect.Slice && t.Kind != reflect.String {
			t.Kind, t.Fields = reflect.Struct, d.readFields(e, r)
		}
	case dwarf.TagSubroutineType:
		t.Kind, t.Size = reflect.Func, d.wordSize
	case dwarf.TagBaseType:
	default:
		return unknownType
	}
	return t
}

func (d *dwarfReader) readFields(parent *dwarf.Entry, r *dwarf.Reader) []Field {
	var fields []Field
	for parent.Children {
		e, _ := r.Next()
		if e == nil || e.Tag != dwarf.TagMember {
			break
		}
		fields = append(fields, Field{attr[string](e, dwarf.AttrName), attr[int64](e, dwarf.AttrDataMemberLoc), d.typeAt(typeOffset(e))})
	}
	return fields
}
