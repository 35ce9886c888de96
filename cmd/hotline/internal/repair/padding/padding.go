// Package padding decides whether a struct's padding keeps its data on separate
// cache lines. It holds the rules that "hotline fix" pads by and that
// "hotline vet" checks, so that the two cannot disagree.
package padding

import (
	"go/types"
	"regexp"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
)

const (
	// Line is the distance to pad to. It covers 128-byte lines, and processors
	// that fetch 64-byte lines in pairs.
	Line = 128

	// Word is the alignment that a value can count on.
	Word = 8
)

// A Struct is a struct type's layout, told apart into data and padding.
type Struct struct {
	Fields   []Field
	Size     int64
	Pointers bool

	// Exact is false if the layout depends on type parameters. Sizes and
	// distances are then the least that they can be.
	Exact bool
}

// A Field is a field of a [Struct].
type Field struct {
	*types.Var
	Offset, Size int64

	// Data is false for a pad and for a field that takes no space. Otherwise
	// [From, To) are the field's bytes in the struct, less its own padding.
	Data     bool
	From, To int64
}

var padName = regexp.MustCompile(`^(_+|_*(?i:(cache_?(line)?_?)?pad(ding)?)_?\d*|_+p\d*)$`)

// IsPad reports whether a field exists only to take up space.
func IsPad(f *types.Var) bool {
	_, array := f.Type().Underlying().(*types.Array)
	return filler(f.Type()) && (f.Name() == "_" || array && padName.MatchString(f.Name()) || allBlank(f.Type()))
}

// filler reports whether t is made of nothing but integers without meaning.
func filler(t types.Type) bool {
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return u.Info()&types.IsInteger != 0
	case *types.Array:
		return filler(u.Elem())
	}
	return allBlank(t)
}

// allBlank reports whether t is a struct like cpu.CacheLinePad.
func allBlank(t types.Type) bool {
	st, ok := t.Underlying().(*types.Struct)
	if !ok || st.NumFields() == 0 {
		return false
	}
	for f := range st.Fields() {
		if f.Name() != "_" || !filler(f.Type()) {
			return false
		}
	}
	return true
}

// Measure lays st out.
func Measure(st *types.Struct, sizes types.Sizes) *Struct {
	s := &Struct{Exact: layout.Sized(st), Pointers: layout.HasPointers(st)}
	vars := slices.Collect(st.Fields())
	var offsets []int64
	if s.Exact {
		offsets = sizes.Offsetsof(vars)
	}
	for i, v := range vars {
		f := Field{Var: v, Offset: s.Size}
		if s.Exact {
			f.Offset = offsets[i]
		}
		var lead, trail int64
		f.Size, lead, trail = Margins(v.Type(), sizes)
		f.Data = !IsPad(v) && (f.Size > lead || !layout.Sized(v.Type()))
		f.From, f.To = f.Offset+lead, f.Offset+f.Size-trail
		s.Fields = append(s.Fields, f)
		s.Size = f.Offset + f.Size
	}
	if s.Exact {
		s.Size = sizes.Sizeof(st)
	}
	return s
}

// Margins returns the size of t, and how many bytes lie before and after its data.
func Margins(t types.Type, sizes types.Sizes) (size, lead, trail int64) {
	switch u := t.Underlying().(type) {
	case *types.Struct:
		s := Measure(u, sizes)
		lead, trail = s.Margins()
		return s.Size, lead, trail
	case *types.Array:
		if u.Len() <= 0 {
			return 0, 0, 0
		}
		size, lead, trail = Margins(u.Elem(), sizes)
		return size * u.Len(), lead, trail
	}
	if !layout.Sized(t) {
		return 0, 0, 0
	}
	return sizes.Sizeof(t), 0, 0
}

// Data returns the fields that hold data.
func (s *Struct) Data() []Field {
	return slices.DeleteFunc(slices.Clone(s.Fields), func(f Field) bool { return !f.Data })
}

// Index returns the index of the named field, or -1.
func (s *Struct) Index(name string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name() == name })
}

// Margins returns how many bytes lie before and after s's data.
func (s *Struct) Margins() (lead, trail int64) {
	data := s.Data()
	if len(data) == 0 {
		return s.Size, 0
	}
	return data[0].From, s.Size - data[len(data)-1].To
}

// Alloc says how the heap stores one s, on a 64-bit machine.
func (s *Struct) Alloc() layout.Alloc { return layout.Allocate(s.Size, s.Pointers, Word) }

// Shortfall returns how many more bytes must lie between data that ends at end
// and data that begins at start, for them to be on different lines wherever the
// struct is placed. It is a multiple of [Word].
func (s *Struct) Shortfall(end, start, line int64) int64 {
	gap := start - end
	if s.Exact {
		gap = start/Word*Word - layout.RoundUp(end, Word)
	}
	return layout.RoundUp(max(0, line-Word-gap), Word)
}

// Apart reports whether two fields are never on one line: because they are far
// enough apart, or because the allocator starts s on a line.
func (s *Struct) Apart(a, b Field, line int64) bool {
	if a.Offset > b.Offset {
		a, b = b, a
	}
	if s.Shortfall(a.To, b.From, line) == 0 {
		return true
	}
	return s.Exact && s.Size%line == 0 && slices.Equal(s.Alloc().Starts(line), []int64{0}) && (a.To-1)/line != b.From/line
}

// Spaced reports whether neighbouring values of s never share a line, wherever
// they are placed.
func (s *Struct) Spaced(line int64) bool {
	lead, trail := s.Margins()
	return s.Shortfall(s.Size-trail, s.Size+lead, line) == 0
}

// Alone reports whether values of s never share a line when they are allocated
// singly, or as a slice that starts on a line.
func (s *Struct) Alone(line int64) bool {
	lead, trail := s.Margins()
	return s.Spaced(line) || s.Exact && s.Size%line == 0 && s.Alloc().PerLine(line, lead, s.Size-trail) <= 1
}

// ShiftedShare reports whether elements that are whole lines long share lines
// once a malloc header precedes them. A trailing pad absorbs the shift.
func (s *Struct) ShiftedShare(line int64) bool {
	lead, trail := s.Margins()
	return (s.Size-trail-1+layout.HeaderSize)/line == (s.Size+lead+layout.HeaderSize)/line
}
