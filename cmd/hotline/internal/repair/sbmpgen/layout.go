package sbmpgen

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"github.com/hotline-go/hotline/sbmp"
)

// maxFields bounds a layout, counting a nested struct once for each use, as the
// generated code does.
const maxFields = 10000

// countSize is the size of the count before a string or slice.
const countSize = 4

// The kinds that are not in scalars.
const (
	kindString = "string"
	kindArray  = "array"
	kindSlice  = "slice"
	kindStruct = "struct"
)

// A layout is how a value looks on the wire.
type layout struct {
	Name   string    `json:"name,omitempty"` // if it is a field
	Kind   string    `json:"kind"`
	Len    int64     `json:"len,omitempty"`
	Elem   *layout   `json:"elem,omitempty"`
	Fields []*layout `json:"fields,omitempty"`

	// Set only for the struct as it is now, not in a recorded layout.
	goName string
	goType types.Type
}

// A class is a family of scalar kinds.
type class int

const (
	boolean class = iota + 1
	signed
	unsigned
	float
	complexNumber
)

type scalar struct {
	class class
	size  int64
}

// scalars holds the kinds of fixed size, named as their Go types are.
var scalars = map[string]scalar{
	"bool": {boolean, 1},
	"int8": {signed, 1}, "int16": {signed, 2}, "int32": {signed, 4}, "int64": {signed, 8},
	"uint8": {unsigned, 1}, "uint16": {unsigned, 2}, "uint32": {unsigned, 4}, "uint64": {unsigned, 8},
	"float32": {float, 4}, "float64": {float, 8},
	"complex64": {complexNumber, 8}, "complex128": {complexNumber, 16},
}

func (l *layout) isScalar() bool { return scalars[l.Kind].size > 0 }

// isText reports whether l is a string or a byte slice, which look the same.
func (l *layout) isText() bool {
	return l.Kind == kindString || l.Kind == kindSlice && l.Elem.Kind == "uint8"
}

// isWord reports whether l's Go type is int or uint, whose size varies.
func (l *layout) isWord() bool {
	basic, ok := l.goType.Underlying().(*types.Basic)
	return ok && (basic.Kind() == types.Int || basic.Kind() == types.Uint)
}

// minSize returns the size of l when its strings and slices are empty, or just
// over sbmp.MaxSize if it is more than that.
func (l *layout) minSize() (size int64) {
	const tooLarge = sbmp.MaxSize + 1
	switch l.Kind {
	case kindString, kindSlice:
		size = countSize
	case kindArray:
		size = min(l.Len, tooLarge) * l.Elem.minSize()
	case kindStruct:
		for _, f := range l.Fields {
			size += f.minSize()
		}
	default:
		size = scalars[l.Kind].size
	}
	return min(size, tooLarge)
}

func (l *layout) field(name string) *layout {
	if i := slices.IndexFunc(l.Fields, func(f *layout) bool { return f.Name == name }); i >= 0 {
		return l.Fields[i]
	}
	return nil
}

// String describes l briefly, in Go's notation.
func (l *layout) String() string {
	switch l.Kind {
	case kindArray:
		return fmt.Sprintf("[%d]%v", l.Len, l.Elem)
	case kindSlice:
		return fmt.Sprintf("[]%v", l.Elem)
	}
	return l.Kind
}

// validate reports why a message could not have the layout l, which is at path.
// It counts the fields in *fields.
func (l *layout) validate(path string, fields *int) error {
	if *fields++; *fields > maxFields {
		return errTooManyFields
	}
	switch {
	case l == nil:
		return fmt.Errorf("%s has no layout", path)
	case l.Kind == kindArray || l.Kind == kindSlice:
		if err := l.Elem.validate(path+"[i]", fields); err != nil {
			return err
		}
		if l.Len < 0 {
			return fmt.Errorf("%s has a negative length", path)
		}
		if l.Kind == kindSlice && l.Elem.minSize() == 0 {
			return fmt.Errorf("%s has elements that take no bytes, so nothing would bound their number; store a count instead", path)
		}
	case l.Kind == kindStruct:
		if err := l.validateFields(path, fields); err != nil {
			return err
		}
	case l.Kind != kindString && !l.isScalar():
		return fmt.Errorf("%s has the unknown kind %q", path, l.Kind)
	}
	if l.minSize() > sbmp.MaxSize {
		return fmt.Errorf("%s takes more than the %d bytes that a message may", path, sbmp.MaxSize)
	}
	return nil
}

func (l *layout) validateFields(path string, fields *int) error {
	seen := map[string]bool{}
	for _, f := range l.Fields {
		if f == nil || !token.IsIdentifier(f.Name) {
			return fmt.Errorf("%s has a field without a valid name", path)
		}
		if seen[f.Name] {
			return fmt.Errorf("%s has two fields recorded as %s", path, f.Name)
		}
		seen[f.Name] = true
		if err := f.validate(path+"."+f.Name, fields); err != nil {
			return err
		}
	}
	return nil
}

var errTooManyFields = fmt.Errorf("more than %d fields, counting nested ones; use arrays or slices for what repeats", maxFields)

// differences lists how the layout now differs from old. Both are at path.
func differences(path string, old, now *layout) (list []string) {
	if old.String() != now.String() {
		return []string{fmt.Sprintf("%s was %v and is now %v", path, old, now)}
	}
	if old.Elem != nil && now.Elem != nil {
		return differences(path+"[i]", old.Elem, now.Elem)
	}
	var oldOrder, newOrder []string
	for _, f := range old.Fields {
		if match := now.field(f.Name); match != nil {
			oldOrder = append(oldOrder, f.Name)
			list = append(list, differences(path+"."+f.Name, f, match)...)
		} else {
			list = append(list, fmt.Sprintf("%s.%s is gone", path, f.Name))
		}
	}
	for _, f := range now.Fields {
		if old.field(f.Name) != nil {
			newOrder = append(newOrder, f.Name)
		} else {
			list = append(list, fmt.Sprintf("%s.%s is new", path, f.Name))
		}
	}
	if !slices.Equal(oldOrder, newOrder) {
		list = append(list, fmt.Sprintf("the fields of %s are in another order", path))
	}
	return list
}
