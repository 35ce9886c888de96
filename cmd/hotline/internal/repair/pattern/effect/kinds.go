package effect

import (
	"go/types"
	"slices"
)

// Kinds is a set of kinds of memory: one for each basic type, one for maps and
// one for other references. Without package unsafe, memory never changes kind.
type Kinds uint32

const (
	references Kinds = 1 << 30
	mapEntries Kinds = 1 << 31
	allKinds         = ^Kinds(0)
)

// kindsIn returns the kinds in a variable of type t and, if deep, in all that it leads to.
func kindsIn(t types.Type, deep bool) Kinds {
	var seen []types.Type
	var visit func(types.Type) Kinds
	visit = func(t types.Type) (k Kinds) {
		if slices.Contains(seen, t) {
			return 0
		}
		seen = append(seen, t)
		if _, ok := types.Unalias(t).(*types.TypeParam); ok {
			return allKinds
		}
		switch t := t.Underlying().(type) {
		case *types.Basic:
			return 1 << t.Kind()
		case *types.Struct:
			for f := range t.Fields() {
				k |= visit(f.Type())
			}
			return k
		case *types.Array:
			return visit(t.Elem())
		case *types.Map:
			if deep {
				k = mapEntries | visit(t.Key()) | visit(t.Elem())
			}
		case interface{ Elem() types.Type }:
			if deep {
				k = visit(t.Elem())
			}
		default:
			if deep {
				k = allKinds
			}
		}
		return k | references
	}
	return visit(t)
}

// kindsAt returns the kinds that a pointer, slice or map of type t refers to.
func kindsAt(t types.Type, deep bool) Kinds {
	switch u := t.Underlying().(type) {
	case *types.Map:
		if !deep {
			return mapEntries
		}
	case *types.Pointer:
		return kindsIn(u.Elem(), deep)
	case *types.Slice:
		return kindsIn(u.Elem(), deep)
	}
	return kindsIn(t, true)
}

// Points reports whether a value of type t can lead to memory that may change.
func Points(t types.Type) bool {
	if isNamed(t, "time.Time", "net/netip.Addr", "net/netip.Prefix") {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() == types.UnsafePointer
	case *types.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return Points(f.Type()) })
	case *types.Array:
		return Points(t.Elem())
	}
	return true
}

// isNamed reports whether t is one of the named types, or a pointer to one where the name has a star.
func isNamed(t types.Type, names ...string) bool {
	star := ""
	if p, ok := types.Unalias(t).(*types.Pointer); ok {
		star, t = "*", p.Elem()
	}
	n, ok := types.Unalias(t).(*types.Named)
	return ok && n.Obj().Pkg() != nil && slices.Contains(names, star+n.Obj().Pkg().Path()+"."+n.Obj().Name())
}

// elementsPoint reports whether the elements of a slice of type t may hold pointers.
func elementsPoint(t types.Type) bool {
	s, ok := t.Underlying().(*types.Slice)
	return !ok || Points(s.Elem())
}
