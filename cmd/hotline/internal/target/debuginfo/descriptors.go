package debuginfo

import (
	"encoding/binary"
	"fmt"
	"go/token"
	"reflect"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/gobin"
)

// Offsets in a descriptor, which is an internal/abi.Type and then what its kind
// adds. They are the same in every supported release.
const (
	atSize       = 0
	atPointers   = 8 // how many bytes may hold pointers
	atFlags      = 20
	atAlign      = 21
	atFieldAlign = 22
	atKind       = 23
	atName       = 40
	atElem       = 48 // a map has its key here, and then its element
	atFields     = 56 // a slice
	atLength     = 64 // of an array
	headerSize   = 48
	longest      = 96 // of the parts that are read

	fieldSize = 24 // name, type and offset

	flagUncommon  = 1 // the import path and the methods follow
	flagExtraStar = 2 // the name is shared with the pointer's
	flagNamed     = 4
	kindMask      = 31
)

var le = binary.LittleEndian

// An image is a program as linked.
type image interface {
	Read(addr, n uint64) []byte
}

// descriptors reads the runtime's own descriptions of types. The linker keeps one
// for each type that is allocated or put in an interface, and for all that it
// refers to.
type descriptors struct {
	image image
	area  gobin.Range

	types map[uint64]*Type
	// declared gives the descriptors of named types, by their names without type
	// arguments.
	declared map[string][]uint64
	common   map[[2]*Type]*Type
}

func newDescriptors(file image, area gobin.Range) *descriptors {
	return &descriptors{
		image: file, area: area,
		types: map[uint64]*Type{}, declared: map[string][]uint64{}, common: map[[2]*Type]*Type{},
	}
}

// A descriptor is the first bytes of one.
type descriptor []byte

func (r descriptor) word(at int) uint64 { return le.Uint64(r[at:]) }
func (r descriptor) kind() reflect.Kind { return reflect.Kind(r[atKind] & kindMask) }
func (r descriptor) named() bool        { return r[atFlags]&flagNamed != 0 }

// plausible tells a descriptor from nearly all other data.
func (r descriptor) plausible() bool {
	const largest = 1 << 48
	align := r[atAlign]
	return align == r[atFieldAlign] && (align == 1 || align == 2 || align == 4 || align == 8) &&
		reflect.Invalid < r.kind() && r.kind() <= reflect.UnsafePointer &&
		r.word(atSize) < largest && r.word(atSize)%uint64(align) == 0 && r.word(atPointers) <= r.word(atSize)
}

func (d *descriptors) read(addr uint64) descriptor {
	if !d.area.Has(addr) || addr%wordSize != 0 {
		return nil
	}
	r := make(descriptor, longest)
	if copy(r, d.image.Read(addr, longest)) < headerSize || !r.plausible() {
		return nil
	}
	return r
}

// index finds the named types. The runtime has no list of them, so it looks at
// every word. It returns packages' names, and the types by their full names.
func (d *descriptors) index() (packages map[string]string, named map[string]func() *Type) {
	const chunk = 1 << 20
	packages, named = map[string]string{}, map[string]func() *Type{}
	for start := d.area.Start; start < d.area.End; start += chunk {
		data := d.image.Read(start, min(chunk+headerSize-wordSize, d.area.End-start))
		if len(data) == 0 {
			break
		}
		for at := 0; at+headerSize <= len(data); at += wordSize {
			if r := descriptor(data[at:]); !r.named() || r[atFlags]&flagUncommon == 0 || !r.plausible() {
				continue
			}
			addr := start + uint64(at)
			if name, importPath, short := d.declaredName(addr, d.read(addr)); importPath != "" {
				packages[importPath], named[name] = short, func() *Type { return d.typeAt(addr) }
				base, _, _ := strings.Cut(name, "[")
				d.declared[base] = append(d.declared[base], addr)
			}
		}
	}
	return packages, named
}

// text reads a name: a byte of flags, a length and the text.
func (d *descriptors) text(addr uint64) string {
	const usual, limit = 128, 1 << 16
	data := d.image.Read(addr+1, usual)
	length, n := binary.Uvarint(data)
	if n <= 0 || length > limit {
		return ""
	}
	if data = data[n:]; length > uint64(len(data)) {
		return string(d.image.Read(addr+1+uint64(n), length))
	}
	return string(data[:length])
}

// spelling returns a type as package reflect prints it, with short package names.
func (d *descriptors) spelling(r descriptor) string {
	s := d.text(d.area.Start + uint64(le.Uint32(r[atName:])))
	if r[atFlags]&flagExtraStar != 0 {
		return strings.TrimPrefix(s, "*")
	}
	return s
}

// uncommonAt says where a descriptor of each kind keeps its import path, if not
// straight after the header. For a map that differs between releases.
var uncommonAt = map[reflect.Kind]int{
	reflect.Pointer: 56, reflect.Slice: 56, reflect.Func: 56, reflect.Chan: 64, reflect.Array: 72,
	reflect.Struct: 80, reflect.Interface: 80,
}

// declaredName returns a named type's name as DWARF has it, and its package's
// import path and name if those are known.
func (d *descriptors) declaredName(addr uint64, r descriptor) (name, importPath, short string) {
	if r == nil || r.kind() == reflect.Struct && r.word(atFields+wordSize) > 0 && r.word(atFields)-addr > longest {
		return "", "", ""
	}
	name = d.spelling(r)
	short, rest, qualified := strings.Cut(name, ".")
	if !qualified || r.kind() == reflect.Map || r[atFlags]&flagUncommon == 0 || strings.HasPrefix(name, shapePrefix) {
		return name, "", ""
	}
	at := le.Uint32(r[max(headerSize, uncommonAt[r.kind()]):])
	if importPath = d.text(d.area.Start + uint64(at)); at == 0 || !token.IsIdentifier(short) {
		return name, "", ""
	}
	return evidence.JoinSymbol(importPath, rest), importPath, short
}

func (d *descriptors) typeAt(addr uint64) *Type {
	t, ok := d.types[addr]
	if !ok {
		d.types[addr] = unknownType // ends a cycle, which only damage can make
		t = d.readType(addr)
		d.types[addr] = t
	}
	return t
}

func (d *descriptors) readType(addr uint64) *Type {
	r := d.read(addr)
	if r == nil {
		return unknownType
	}
	t := &Type{Name: d.name(addr, 0), Kind: r.kind(), Size: int64(r.word(atSize))}
	elem := r.word(atElem)
	switch t.Kind {
	case reflect.Struct:
		t.Fields = d.readFields(r)
		return t
	case reflect.Pointer:
		if strings.HasPrefix(t.Name, pointerShape) {
			t.Kind = reflect.UnsafePointer
			return t
		}
	case reflect.Map:
		elem = r.word(atElem + wordSize)
	case reflect.Array:
		array := d.typeAt(elem) // a type that holds itself is cut short now, not followed later
		t.elem = func() *Type { return array }
		return t
	case reflect.Slice, reflect.Chan:
	default:
		return t
	}
	t.elem = func() *Type { return d.typeAt(elem) }
	return t
}

// name returns a type's name, with import paths in place of packages' names as far
// as the descriptors tell them.
func (d *descriptors) name(addr uint64, depth int) string {
	const deepest = 8
	r := d.read(addr)
	if r == nil || depth > deepest {
		return "?"
	}
	if r.named() {
		name, _, _ := d.declaredName(addr, r)
		return name
	}
	inner := func(at int) string { return d.name(r.word(at), depth+1) }
	switch r.kind() {
	case reflect.Pointer:
		return "*" + inner(atElem)
	case reflect.Slice:
		return "[]" + inner(atElem)
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", r.word(atLength), inner(atElem))
	case reflect.Map:
		return "map[" + inner(atElem) + "]" + inner(atElem+wordSize)
	}
	return d.spelling(r)
}

func (d *descriptors) readFields(r descriptor) (fields []Field) {
	const most = 1 << 16
	for data := d.image.Read(r.word(atFields), min(r.word(atFields+wordSize), most)*fieldSize); len(data) >= fieldSize; data = data[fieldSize:] {
		f := descriptor(data)
		fields = append(fields, Field{d.text(f.word(0)), int64(min(f.word(2*wordSize), r.word(atSize))), d.typeAt(f.word(wordSize))})
	}
	return fields
}
