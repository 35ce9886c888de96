package rewrite

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/hotline-go/hotline/internal/layout"
	"github.com/hotline-go/hotline/internal/padding"
)

// A fit reports whether a padded struct's values stay off each other's lines.
type fit func(*padding.Struct) bool

// single is for objects that are allocated one by one.
func single(s *padding.Struct) bool { return s.Alone(padding.Line) }

// inSlice is for a slice's elements, which may follow a malloc header.
func inSlice(s *padding.Struct) bool {
	return s.Alone(padding.Line) && (!s.Pointers || !s.ShiftedShare(padding.Line))
}

// anywhere is for an array inside a struct or a global, which starts at any word.
func anywhere(s *padding.Struct) bool { return s.Spaced(padding.Line) }

// A tail is a trailing pad.
type tail struct {
	bytes int64
	words bool  // declared as uint64s, to reach a multiple of 8 from an odd offset
	size  int64 // of the padded struct; 0 if it depends on type arguments
}

func (t tail) field(why string) string {
	if t.words {
		return fmt.Sprintf("_ [%d]uint64 // %s", t.bytes/8, why)
	}
	return padText(t.bytes, why)
}

// tailFor returns the least pad that makes st a whole number of lines and fit.
func tailFor(st *types.Struct, sizes types.Sizes, fits fit) tail {
	s := padding.Measure(st, sizes)
	if !s.Exact {
		lead, trail := s.Margins()
		if n := s.Shortfall(s.Size-trail, s.Size+lead, padding.Line); n < padding.Line-padding.Word {
			return tail{bytes: n}
		}
		return tail{bytes: padding.Line}
	}
	if s.Size%padding.Line == 0 && fits(s) {
		return tail{size: s.Size}
	}
	last := s.Fields[len(s.Fields)-1]
	end := last.Offset + last.Size
	t := tail{words: end%padding.Word != 0 && sizes.Alignof(st) < padding.Word}
	end = layout.RoundUp(end, padding.Word)
	for t.size = layout.RoundUp(end+1, padding.Line); ; t.size += padding.Line {
		t.bytes = t.size - end
		pad := types.NewField(0, nil, "_", types.NewArray(types.Typ[types.Uint64], t.bytes/8), false)
		if fits(padding.Measure(types.NewStruct(append(slices.Collect(st.Fields()), pad), nil), sizes)) {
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
	t := tailFor(d.typ, d.Sizes, fits)
	if t.bytes == 0 {
		return nil, nil
	}
	ch := &Change{Title: fmt.Sprintf("pad the end of %s", d.name), Object: d.each(), Added: t.bytes}
	if d.Exact {
		ch.Title, ch.Added = fmt.Sprintf("pad %s from %d to %d bytes", d.name, d.Size, t.size), t.size-d.Size
	}
	if t.words || !d.growPad(ch, len(d.Fields)-1, t.bytes) {
		d.insertBefore(ch, len(d.Fields), t.field("keeps each "+d.name+" off its neighbours' cache lines"))
	}
	if !d.named {
		return d.complete(ch)
	}
	return d.complete(ch, padding.Directive{})
}
