package debuginfo

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// method matches "(*T).M" and "T.M", and none of the functions that the compiler
// derives from them.
var method = regexp.MustCompile(`^(\(\*)?([^.()]+)\)?\.[^.-]+$`)

// receiver returns the type of the receiver that a method's symbol names, or nil.
func (d *descriptors) receiver(symbol string) *Type {
	importPath, rest := evidence.SplitSymbol(symbol)
	m := method.FindStringSubmatch(rest)
	if m == nil {
		return nil
	}
	t := d.instance(evidence.JoinSymbol(importPath, m[2]), typeArguments(symbol))
	if t == nil || m[1] == "" {
		return t
	}
	return &Type{Name: "*" + t.Name, Kind: reflect.Pointer, Size: wordSize, elem: func() *Type { return t }}
}

// instance returns what is true of every type of that name whose type arguments
// may have the given shapes, if any are given. It returns nil if there is none.
func (d *descriptors) instance(base string, shapes []string) (t *Type) {
	for _, addr := range d.declared[base] {
		switch candidate := d.typeAt(addr); {
		case len(shapes) > 0 && slices.Equal(typeArguments(candidate.Name), shapes):
			return candidate
		case len(shapes) > 0 && !slices.EqualFunc(typeArguments(candidate.Name), shapes, d.mayHaveShape):
		case t == nil:
			t = candidate
		default:
			t = d.inCommon(t, candidate)
		}
	}
	return t
}

// typeArguments returns the list in a name's first square brackets.
func typeArguments(name string) (list []string) {
	_, name, _ = strings.Cut(name, "[")
	depth, start := 0, 0
	for i, c := range name {
		switch {
		case c == '[' || c == '(' || c == '{':
			depth++
		case depth == 0 && c == ',':
			list, start = append(list, name[start:i]), i+1
		case depth == 0 && c == ']':
			return append(list, name[start:i])
		case c == ']' || c == ')' || c == '}':
			depth--
		}
	}
	return nil
}

func (d *descriptors) mayHaveShape(argument, shape string) bool {
	a, b := d.kindOf(argument), d.kindOf(shape)
	return a == b || a == reflect.Invalid || b == reflect.Invalid
}

// kindOf returns the kind of the type that a name spells, or reflect.Invalid.
func (d *descriptors) kindOf(name string) reflect.Kind {
	name = strings.TrimPrefix(name, shapePrefix)
	base, _, _ := strings.Cut(name, "[")
	switch {
	case strings.HasPrefix(name, "*"):
		return reflect.Pointer
	case strings.HasPrefix(name, "[]"):
		return reflect.Slice
	case strings.HasPrefix(name, "["):
		return reflect.Array
	case len(d.declared[base]) > 0:
		return d.read(d.declared[base][0]).kind()
	}
	word := name[:strings.IndexAny(name+" ", " [(")]
	for kind := reflect.Bool; kind <= reflect.UnsafePointer; kind++ {
		if kind.String() == word {
			return kind
		}
	}
	return reflect.Invalid
}

// inCommon returns what two types have in common. Code that is shared by two
// instances of a generic type may be working on either.
func (d *descriptors) inCommon(a, b *Type) *Type {
	if a == b {
		return a
	}
	if t, ok := d.common[[2]*Type{a, b}]; ok {
		return t
	}
	t := &Type{Name: a.Name, Kind: a.Kind, Size: min(a.Size, b.Size)}
	d.common[[2]*Type{a, b}] = t
	if a.Kind != b.Kind || evidence.StripTypeArguments(a.Name) != evidence.StripTypeArguments(b.Name) {
		t.Name, t.Kind = "", reflect.Invalid
		return t
	}
	for i := range min(len(a.Fields), len(b.Fields)) {
		if f, g := a.Fields[i], b.Fields[i]; f.Name == g.Name && f.Offset == g.Offset {
			t.Fields = append(t.Fields, Field{f.Name, f.Offset, d.inCommon(f.Type, g.Type)})
		}
	}
	t.elem = func() *Type {
		if t.Kind != reflect.Pointer && a.Elem().Size != b.Elem().Size { // an index would lead to different places
			return unknownType
		}
		return d.inCommon(a.Elem(), b.Elem())
	}
	return t
}
