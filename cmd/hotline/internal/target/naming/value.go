package naming

import (
	"reflect"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

const (
	wordSize = 8
	// maxHolders bounds the chain of pointers that a value remembers.
	maxHolders = 3
	// maxUntyped does so where the chain is the only way to a type.
	maxUntyped = 6
)

// A region says what a value's offset counts from.
type region uint8

const (
	object region = iota // some object, perhaps of a known type
	image                // address zero of the program as linked
	frame                // the stack pointer at the function's entry
	null                 // nothing: the value is zero
)

// A value is what is known of a word at some point in a function, without
// running it. Values are immutable, and a nil *value is unknown.
type value struct {
	region region
	offset int64
	// indexed says that some multiple of an element's size has been added too.
	indexed bool

	typ   *debuginfo.Type // the object's type, or its elements' if slice; may be nil
	slice bool
	boxed bool // it came out of an interface
	// opaque says that the object is the runtime's own form of a map, channel or
	// string, all of which goes by its holder's name.
	opaque bool
	// holder is the address that the object's pointer was loaded from, and
	// local the variable that has held it.
	holder *value
	local  *local
	// param is the register in which the pointer was passed in, or None.
	param isa.Reg
	// result is the call that returned the pointer, in a stripped program.
	result result
}

// A local is a function's variable.
type local struct {
	function string // its symbol
	name     string // with a leading "&" if it is the object itself
	typ      *debuginfo.Type
}

func (v *value) typed() bool {
	return v != nil && (v.region == image || v.region == frame || v.typ != nil)
}

// plus returns v moved by a constant, and perhaps by an index.
func (v *value) plus(offset int64, indexed bool) *value {
	if v == nil || v.region == null {
		return nil
	}
	if offset == 0 && !indexed {
		return v
	}
	w := *v
	w.offset, w.indexed = v.offset+offset, v.indexed || indexed
	return &w
}

// trimmed returns v with at most n holders.
func (v *value) trimmed(n int) *value {
	if v == nil || n < 0 {
		return nil
	}
	holder := v.holder.trimmed(n - 1)
	if holder == v.holder {
		return v
	}
	w := *v
	w.holder = holder
	return &w
}

func equal(a, b *value) bool {
	if a == nil || b == nil || a == b {
		return a == b
	}
	x, y := *a, *b
	x.holder, y.holder = nil, nil
	return x == y && equal(a.holder, b.holder)
}

// join returns what is true of a word that may be either a or b.
func join(a, b *value) *value {
	switch {
	case a == nil || b == nil:
		return nil
	case b.region == null || equal(a, b):
		return a
	case a.region == null, a.follows(b):
		return b
	case b.follows(a):
		return a
	case a.region != b.region || a.typ != b.typ || a.slice != b.slice:
		return nil
	}
	v := *a
	if a.offset != b.offset {
		// A loop may step through an array by pointer.
		if !a.sameSpotInOtherElement(b.offset) {
			return nil
		}
		v.offset, v.indexed = min(a.offset, b.offset), true
	}
	v.indexed = v.indexed || b.indexed
	v.holder = join(a.holder, b.holder)
	if a.local != b.local {
		v.local = nil
	}
	if a.param != b.param {
		v.param = isa.None
	}
	if a.result != b.result {
		v.result = result{}
	}
	return &v
}

// follows reports whether v has no type, and is a pointer loaded from first's object.
// A variable that may be either walks a list, so first's origin gives its type.
func (v *value) follows(first *value) bool {
	return v.typ == nil && first.typ == nil && first.region == object && first.traceable() && v.offset == first.offset &&
		v.holder != nil && equal(v.holder.plus(first.offset-v.holder.offset, false), first)
}

func (v *value) sameSpotInOtherElement(offset int64) bool {
	if v.typ == nil {
		return false
	}
	for _, p := range descend(v.typ, v.slice, v.offset) {
		if p.element && (offset-v.offset)%p.typ.Size == 0 {
			return true
		}
	}
	return false
}

// A part is a field or an element on the way down to some byte of an object.
type part struct {
	parent  *debuginfo.Type // nil for an element of a slice
	field   debuginfo.Field
	element bool
	typ     *debuginfo.Type
	offset  int64 // of the byte, within this part
}

// descend returns the parts that hold the byte at offset in an object of type
// t, or in a slice of them. It stops early at padding.
func descend(t *debuginfo.Type, slice bool, offset int64) []part {
	var parts []part
	if slice && t.Size > 0 {
		offset = (offset%t.Size + t.Size) % t.Size
		parts = append(parts, part{element: true, typ: t, offset: offset})
	}
	for 0 <= offset && offset < t.Size {
		p := part{parent: t}
		if f, ok := t.FieldAt(offset); ok {
			p.field, p.typ, p.offset = f, f.Type, offset-f.Offset
		} else if t.Kind == reflect.Array && t.Elem().Size > 0 {
			p.element, p.typ, p.offset = true, t.Elem(), offset%t.Elem().Size
		} else {
			break
		}
		parts, t, offset = append(parts, p), p.typ, p.offset
	}
	return parts
}

// pointerIn returns the value of the word at offset in a t, if it is a pointer.
func pointerIn(t *debuginfo.Type, slice bool, offset int64) *value {
	var parent *debuginfo.Type
	if parts := descend(t, slice, offset); len(parts) > 0 {
		last := parts[len(parts)-1]
		parent, t, offset = last.parent, last.typ, last.offset
	}
	v := &value{param: isa.None}
	switch {
	case t.Kind == reflect.Interface && offset == wordSize:
		v.boxed = true
	case offset != 0:
		return nil
	case t.Kind == reflect.Pointer:
		v.typ = t.Elem()
	case t.Kind == reflect.Slice:
		v.typ, v.slice = t.Elem(), true
	case t.Kind == reflect.UnsafePointer:
		v.typ = atomicPointee(parent)
	case t.Kind == reflect.Map, t.Kind == reflect.Chan, t.Kind == reflect.String:
		v.opaque = true
	default:
		return nil
	}
	if v.typ != nil && v.typ.Size == 0 {
		v.typ, v.slice = nil, false
	}
	return v
}

// atomicPointee returns T if t is an atomic.Pointer[T], which says so only in a
// leading field of type [0]*T.
func atomicPointee(t *debuginfo.Type) *debuginfo.Type {
	if t == nil || len(t.Fields) == 0 {
		return nil
	}
	if marker := t.Fields[0].Type; marker.Kind == reflect.Array && marker.Size == 0 && marker.Elem().Kind == reflect.Pointer {
		return marker.Elem().Elem()
	}
	return nil
}

// substitute rewrites a value of a callee in terms of its caller, given what
// the caller passed. If direct is false the call was through an interface or a
// closure, and a wrapper may have come between them.
func substitute(v *value, args *registers, direct bool) *value {
	if v == nil || v.region != object {
		return v
	}
	w := *v
	w.param, w.holder = isa.None, substitute(v.holder, args, direct)
	if v.param == isa.None {
		return &w
	}
	switch arg := args[v.param]; {
	case arg == nil, arg.region == null, arg.region == frame:
	case arg.typed() && (direct || arg.holds(v.typ)):
		return arg.plus(v.offset, v.indexed)
	case direct && v.typ == nil && !v.opaque && arg.traceable():
		return arg.plus(v.offset, v.indexed)
	case !arg.typed() && arg.offset == 0 && !arg.indexed:
		// The caller knows where the pointer came from, and the callee its type.
		w.holder, w.param, w.opaque = arg.holder, arg.param, w.opaque || arg.opaque
		if arg.local != nil {
			w.local = arg.local
		}
	}
	return &w
}

// holds reports whether v points to the start of a t.
func (v *value) holds(t *debuginfo.Type) bool {
	if v.typ == nil || t == nil {
		return false
	}
	same := func(u *debuginfo.Type) bool { return typeName(u) == typeName(t) }
	for _, p := range descend(v.typ, v.slice, v.offset) {
		if p.offset == 0 && same(p.typ) {
			return true
		}
	}
	return v.offset == 0 && same(v.typ)
}
