// Package layout says where a type's fields lie in memory, and where Go's
// allocator puts its values in relation to cache lines.
package layout

import (
	"go/types"
)

// A Type is the memory layout of a Go type on one architecture.
type Type struct {
	Name     string  `json:"type"`
	Arch     string  `json:"arch"`
	Size     int64   `json:"size"`
	Align    int64   `json:"align"`
	Pointers bool    `json:"pointers"`
	Fields   []Field `json:"fields"`
}

// A Field is a field of a struct.
type Field struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`
}

// End returns the offset of the byte after f.
func (f Field) End() int64 { return f.Offset + f.Size }

// A Hole is a run of bytes that the compiler leaves unused for alignment.
type Hole struct {
	Offset int64 `json:"offset"`
	Size   int64 `json:"size"`
}

// Holes returns the gaps between t's fields and after the last.
func (t *Type) Holes() []Hole {
	holes := []Hole{}
	for i, f := range t.Fields {
		next := t.Size
		if i+1 < len(t.Fields) {
			next = t.Fields[i+1].Offset
		}
		if next > f.End() {
			holes = append(holes, Hole{f.End(), next - f.End()})
		}
	}
	return holes
}

// Of returns the layout of t, which must be [Sized]. It leaves Arch empty.
func Of(t types.Type, sizes types.Sizes) *Type {
	l := &Type{Name: TypeString(t), Size: sizes.Sizeof(t), Align: sizes.Alignof(t), Pointers: HasPointers(t), Fields: []Field{}}
	if st, ok := t.Underlying().(*types.Struct); ok {
		var fields []*types.Var
		for f := range st.Fields() {
			fields = append(fields, f)
		}
		for i, offset := range sizes.Offsetsof(fields) {
			f := fields[i]
			l.Fields = append(l.Fields, Field{f.Name(), TypeString(f.Type()), offset, sizes.Sizeof(f.Type())})
		}
	}
	return l
}

// TypeString writes t with package names, not import paths.
func TypeString(t types.Type) string {
	return types.TypeString(t, (*types.Package).Name)
}

// Sized reports whether t's size is known: it depends on no type parameter, and
// on no declaration with an error.
func Sized(t types.Type) bool {
	return !Holds(t, func(t types.Type) bool {
		if _, ok := types.Unalias(t).(*types.TypeParam); ok {
			return true
		}
		switch u := t.Underlying().(type) {
		case *types.Basic:
			return u.Kind() == types.Invalid || u.Info()&types.IsUntyped != 0
		case *types.Array:
			return u.Len() < 0
		case *types.Tuple:
			return true
		}
		return false
	})
}

// Holds reports whether match accepts t, or any type stored inside a value of t.
func Holds(t types.Type, match func(types.Type) bool) bool {
	if match(t) {
		return true
	}
	switch u := t.Underlying().(type) {
	case *types.Array:
		return Holds(u.Elem(), match)
	case *types.Struct:
		for f := range u.Fields() {
			if Holds(f.Type(), match) {
				return true
			}
		}
	}
	return false
}

// HasPointers reports whether the garbage collector scans values of t.
func HasPointers(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return u.Kind() == types.String || u.Kind() == types.UnsafePointer
	case *types.Array:
		return u.Len() > 0 && HasPointers(u.Elem())
	case *types.Struct:
		for f := range u.Fields() {
			if HasPointers(f.Type()) {
				return true
			}
		}
		return false
	}
	return true
}

// WordSize returns the size of a pointer.
func WordSize(sizes types.Sizes) int64 { return sizes.Sizeof(types.Typ[types.UnsafePointer]) }

// LineSize returns the cache line size that Go's runtime assumes for arch.
func LineSize(arch string) int64 {
	switch arch {
	case "arm", "mips", "mipsle", "mips64", "mips64le":
		return 32
	case "arm64", "ppc64", "ppc64le":
		return 128
	case "s390x":
		return 256
	}
	return 64
}
