package sbmpgen

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"reflect"
	"slices"
)

// A describer derives layouts from Go types, and collects every field that has none.
type describer struct {
	pkg    *types.Package
	fset   *token.FileSet
	within []types.Type // the types being described, outermost first
	fields int
	errs   []error
}

// A site is a field, for error messages.
type site struct {
	path string
	pos  token.Pos
}

// describe returns the layout of a named struct type.
func describe(fset *token.FileSet, name *types.TypeName) (*layout, error) {
	d := describer{pkg: name.Pkg(), fset: fset}
	l := d.layout(name.Type(), site{name.Name(), name.Pos()})
	if d.fields > maxFields {
		return nil, fmt.Errorf("%s: %w", name.Name(), errTooManyFields)
	}
	if len(d.errs) > 0 {
		return nil, errors.Join(d.errs...)
	}
	return l, l.validate(name.Name(), new(int))
}

func (d *describer) layout(t types.Type, at site) *layout {
	l := &layout{goType: t}
	if d.fields++; d.fields > maxFields {
		return l
	}
	if slices.ContainsFunc(d.within, func(outer types.Type) bool { return types.Identical(outer, t) }) {
		d.refuse(at, t, "contains itself", "keep the nodes in one slice and link them by index")
		return l
	}
	d.within = append(d.within, t)
	defer func() { d.within = d.within[:len(d.within)-1] }()

	switch u := t.Underlying().(type) {
	case *types.Basic:
		l.Kind = d.basicKind(u, at)
	case *types.Array:
		l.Kind, l.Len, l.Elem = kindArray, u.Len(), d.layout(u.Elem(), site{at.path + "[i]", at.pos})
	case *types.Slice:
		l.Kind, l.Elem = kindSlice, d.layout(u.Elem(), site{at.path + "[i]", at.pos})
	case *types.Struct:
		l.Kind, l.Fields = kindStruct, d.structFields(t, u, at)
	case *types.Map:
		d.refuse(at, t, "is a map", "use a slice of key and value structs")
	case *types.Pointer:
		d.refuse(at, t, "is a pointer", "use the value, with a bool if it can be absent")
	case *types.Interface:
		d.refuse(at, t, "is an interface", "use a concrete type")
	default:
		d.refuse(at, t, "is not data", "move it out of the struct")
	}
	return l
}

func (d *describer) basicKind(t *types.Basic, at site) string {
	switch t.Kind() {
	case types.Int:
		return "int64"
	case types.Uint:
		return "uint64"
	case types.Uintptr, types.UnsafePointer:
		d.refuse(at, t, "is an address", "use a sized integer")
	case types.Invalid:
		d.errs = append(d.errs, fmt.Errorf("%s: cannot encode %s: its type has an error; go build will show it",
			d.position(at), at.path))
	}
	return types.Typ[t.Kind()].Name() // byte is uint8, and rune is int32
}

func (d *describer) structFields(t types.Type, s *types.Struct, at site) (fields []*layout) {
	for i := range s.NumFields() {
		f := s.Field(i)
		tag := reflect.StructTag(s.Tag(i)).Get("sbmp")
		if tag == "-" || f.Name() == "_" {
			continue
		}
		if !f.Exported() && f.Pkg().Path() != d.pkg.Path() {
			remedy := "store what it holds in plain fields"
			if t.String() == "time.Time" {
				remedy = "store its UnixNano in an int64"
			}
			d.refuse(at, t, "has unexported fields", remedy)
			return nil
		}
		here := site{at.path + "." + f.Name(), f.Pos()}
		l := d.layout(f.Type(), here)
		l.Name, l.goName = cmp.Or(tag, f.Name()), f.Name()
		if !token.IsIdentifier(l.Name) {
			d.errs = append(d.errs, fmt.Errorf(`%s: %s has the tag sbmp:%q; it must be "-" or the field's former name`,
				d.position(here), here.path, tag))
		}
		fields = append(fields, l)
	}
	return fields
}

func (d *describer) refuse(at site, t types.Type, problem, remedy string) {
	name := types.TypeString(t, func(p *types.Package) string {
		if p == d.pkg {
			return ""
		}
		return p.Name()
	})
	d.errs = append(d.errs, fmt.Errorf("%s: cannot encode %s: %s %s; %s, or skip the field with the tag `sbmp:\"-\"`",
		d.position(at), at.path, name, problem, remedy))
}

func (d *describer) position(at site) string {
	p := d.fset.Position(at.pos)
	return fmt.Sprintf("%s:%d", shortName(p.Filename), p.Line)
}
