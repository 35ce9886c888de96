package rewrite

import (
	"fmt"
	"go/token"
	"go/types"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
)

// ElementOf returns the element type of a slice, an array or a pointer to one, or nil.
func ElementOf(t types.Type) types.Type {
	switch u := deref(t).Underlying().(type) {
	case *types.Slice:
		return u.Elem()
	case *types.Array:
		return u.Elem()
	}
	return nil
}

// Elements pads the elements of a slice or array, which holder, a field or a
// variable, holds. It pads the element type if it can, and otherwise wraps it.
func (c *Code) Elements(holder *types.Var) ([]*Change, error) {
	elem := ElementOf(holder.Type())
	if elem == nil {
		return nil, fmt.Errorf("%s is not a slice or an array", holder.Name())
	}
	fits := []fit{inSlice, anywhere}
	if _, inline := holder.Type().Underlying().(*types.Array); inline && !holder.IsField() {
		fits = []fit{anywhere}
	} else if _, array := deref(holder.Type()).Underlying().(*types.Array); array {
		fits = []fit{inArray}
	}
	d, err := c.findStruct(elem)
	if d != nil && err == nil {
		return c.round(elem, fits...)
	}
	var cures []func() (*Change, error)
	if d != nil { // the reason to give, if a wrapper fails too
		cures = append(cures, func() (*Change, error) { return nil, err })
	}
	for _, f := range fits {
		cures = append(cures, func() (*Change, error) { return c.wrapElements(holder, elem, f) })
	}
	return candidates(cures...)
}

func (c *Code) wrapElements(holder *types.Var, elem types.Type, fits fit) (*Change, error) {
	decl, ok := c.declaration(holder)
	if !ok {
		return nil, fmt.Errorf("%s is declared elsewhere", holder.Name())
	}
	w, err := c.newWrapper(decl.Unit, elem, holder.Name())
	if err != nil {
		return nil, err
	}
	pad := w.filling(c.Sizes, fits)
	if pad.bytes == 0 {
		return nil, nil
	}
	f := &flow{Code: c, w: w, seen: map[token.Pos]bool{}, ch: &Change{
		Title:  fmt.Sprintf("pad each element of %s from %d to %d bytes", holder.Name(), c.Sizes.Sizeof(elem), pad.size),
		Object: "each element", Added: pad.size - c.Sizes.Sizeof(elem),
	}}
	f.bases, f.unread = c.basePointers()
	if f.join(holder); f.err != nil {
		return nil, fmt.Errorf("the elements of %s cannot change from %s: %w", holder.Name(), layout.TypeString(elem), f.err)
	}
	if f.spelled == nil {
		return nil, fmt.Errorf("found nothing that makes %s", holder.Name())
	}
	home, err := c.commonSite(f.spelled)
	if err != nil {
		return nil, err
	}
	w.declare(c, f.ch, home, c.source(home.Node()), pad)
	return c.finish(f.ch)
}
