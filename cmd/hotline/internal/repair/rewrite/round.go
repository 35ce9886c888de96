package rewrite

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/padding"
)

// A fit is a way of keeping values off each other's lines.
type fit struct {
	holds func(*padding.Struct) bool
	front bool // the pad goes before the data
}

var (
	// single is for objects that are allocated one by one.
	single = fit{holds: func(s *padding.Struct) bool { return s.Alone(padding.Line) }}

	// inSlice is for a slice's elements, which may follow a malloc header.
	inSlice = fit{holds: func(s *padding.Struct) bool {
		return s.Alone(padding.Line) && (!s.Pointers || !s.ShiftedShare(padding.Line))
	}}

	// anywhere is for values that may start at any word.
	anywhere = fit{holds: func(s *padding.Struct) bool { return s.Spaced(padding.Line) }}

	// inArray is for an array that is reached through a pointer. Its first element
	// must also stay off the byte that nil checks read, and the fields before it.
	inArray = fit{holds: anywhere.holds, front: true}
)

// A filling is the pad that rounds a struct up.
type filling struct {
	front bool
	bytes int64
	words bool  // declared as uint64s, to reach a multiple of 8 from an odd offset
	size  int64 // of the padded struct; 0 if it depends on type arguments
}

func (t filling) field(why string) string {
	if t.words {
		return fmt.Sprintf("_ [%d]uint64 // %s", t.bytes/8, why)
	}
	return padText(t.bytes, why)
}

// fillingFor returns the least pad that makes st a whole number of lines and fit.
func fillingFor(st *types.Struct, sizes types.Sizes, fits fit) filling {
	s := padding.Measure(st, sizes)
	if !s.Exact {
		lead, trail := s.Margins()
		if n := s.Shortfall(s.Size-trail, s.Size+lead, padding.Line); n < padding.Line-padding.Word {
			return filling{front: fits.front, bytes: n}
		}
		return filling{front: fits.front, bytes: padding.Line}
	}
	if s.Size%padding.Line == 0 && fits.holds(s) {
		return filling{size: s.Size}
	}
	last := s.Fields[len(s.Fields)-1]
	end := last.Offset + last.Size
	t := filling{front: fits.front, words: end%padding.Word != 0 && sizes.Alignof(st) < padding.Word}
	end = layout.RoundUp(end, padding.Word)
	for t.size = layout.RoundUp(end+1, padding.Line); ; t.size += padding.Line {
		t.bytes = t.size - end
		pad := types.NewField(0, nil, "_", types.NewArray(types.Typ[types.Uint64], t.bytes/8), false)
		if fits.holds(padding.Measure(types.NewStruct(append(slices.Collect(st.Fields()), pad), nil), sizes)) {
			return t
		}
	}
}

// Objects pads the struct t so that separately allocated values share no line.
func (c *Code) Objects(t types.Type) ([]*Change, error) { return c.round(t, single, anywhere) }

// SliceElements pads the struct t so that the elements of a slice share no line.
func (c *Code) SliceElements(t types.Type) ([]*Change, error) { return c.round(t, inSlice, anywhere) }

func (c *Code) round(t types.Type, fits ...fit) ([]*Change, error) {
	d, err := c.findStruct(t)
	if err != nil {
		return nil, err
	}
	var cures []func() (*Change, error)
	for _, f := range fits {
		cures = append(cures, func() (*Change, error) { return d.round(f) })
	}
	return candidates(cures...)
}

func (d *structDecl) round(fits fit) (*Change, error) {
	t := fillingFor(d.typ, d.Sizes, fits)
	if t.bytes == 0 {
		return nil, nil
	}
	ch := &Change{Title: fmt.Sprintf("pad %s", d.name), Object: d.each(), Added: t.bytes}
	if d.Exact {
		ch.Title, ch.Added = fmt.Sprintf("pad %s from %d to %d bytes", d.name, d.Size, t.size), t.size-d.Size
	}
	at, beside := len(d.Fields), len(d.Fields)-1
	if t.front {
		at, beside = 0, 0
	}
	if t.words || !d.growPad(ch, beside, t.bytes) {
		d.insertBefore(ch, at, t.field("keeps "+d.each()+" off its neighbours' cache lines"))
	}
	if !d.named {
		return d.complete(ch)
	}
	return d.complete(ch, padding.Directive{})
}
