package exposure

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"slices"
)

// An Exposure is a place where a struct's layout may be observed.
type Exposure struct {
	What   string    // completes "it ...", such as "is printed by fmt.Println"
	At     token.Pos // where that happens
	Hidden token.Pos // where the value left its static type, if it did
}

// Find returns a place that may observe the layout of the struct type that is
// accepts, or nil. If the type is unnamed, its name spells out its fields.
//
// It also reports whether any value of the type is hidden at all. If none is, only
// the packages that can name the type need to be in the graph.
func (g *Graph) Find(is func(types.Type) bool, unnamed bool) (found *Exposure, hidden bool) {
	s := &search{Graph: g, is: is, unnamed: unnamed, held: map[*node][]value{}, reached: map[holding]bool{}}
	waiting := slices.Clone(g.boxes)
	// A struct with a field that hides the value is itself worth following, so each round can start more.
	for progress := true; progress; {
		s.clear = map[slot]bool{}
		var started []*box
		waiting = slices.DeleteFunc(waiting, func(b *box) bool {
			if !s.reaches(b.slot) {
				return false
			}
			started = append(started, b)
			return true
		})
		for _, b := range started {
			s.spread(value{b, isParam(deref(b.t))}, b.to)
			hidden = hidden || b.to.to.sink == nil
		}
		for _, a := range s.arrivals {
			if a.to.sink.sees(s, a.value) && !g.inContainer(a.at) {
				return &Exposure{a.to.sink.what, a.at, a.box.to.at}, true
			}
		}
		progress = len(started) > 0
	}
	return s.escape(), hidden
}

// A search follows one struct type through a graph.
type search struct {
	*Graph
	is      func(types.Type) bool
	unnamed bool

	held     map[*node][]value
	reached  map[holding]bool
	arrivals []arrival     // at sinks
	clear    map[slot]bool // what does not lead to the struct, as far as is known
}

// A value is a hidden value from which the struct can be reached.
type value struct {
	*box
	vague bool // it may be any part of what was hidden
}

type holding struct {
	in         *node
	slot       slot
	raw, vague bool
}

type arrival struct {
	value
	to *node
	at token.Pos
}

func (s *search) spread(v value, first edge) {
	for work := []arrival{{v, first.to, first.at}}; len(work) > 0; work = work[1:] {
		a := work[0]
		a.vague = a.vague || a.to.reflect
		key := holding{a.to, a.slot, a.raw, a.vague}
		if s.reached[key] || !s.admits(a.to, a.value) {
			continue
		}
		s.reached[key] = true
		if a.to.sink != nil {
			s.arrivals = append(s.arrivals, a)
			continue
		}
		s.held[a.to] = append(s.held[a.to], a.value)
		for _, e := range a.to.out {
			work = append(work, arrival{a.value, e.to, cmp.Or(e.at, a.at)})
		}
	}
}

// admits reports whether v has the methods that n's values have. It goes by their
// names, since types from separate checks cannot be compared.
func (s *search) admits(n *node, v value) bool {
	if n.filter == nil || v.vague {
		return true
	}
	for m := range n.filter.Methods() {
		if v.raw || s.methods.MethodSet(v.t).Lookup(m.Pkg(), m.Name()) == nil {
			return false
		}
	}
	return true
}

// contents returns the fields of x, or what it holds, takes and returns.
func (s *search) contents(x slot) (all []slot) {
	if named, ok := types.Unalias(x.t).(*types.Named); ok {
		for _, t := range s.variants[named.Obj().Pos()] {
			all = append(all, slot{t, x.n})
		}
	}
	if st, ok := x.t.Underlying().(*types.Struct); ok {
		for f := range st.Fields() {
			all = append(all, s.declared(f))
		}
	}
	for _, t := range parts(x.t) {
		if isParam(t) || !s.open(t) {
			all = append(all, s.slot(t, nil))
		} else {
			all = append(all, slot{t, x.n})
		}
	}
	return all
}

// declared is like variable, but adds nothing to the graph.
func (s *search) declared(v *types.Var) slot {
	switch {
	case isParam(v.Type()) || !s.open(v.Type()):
		return s.slot(v.Type(), nil)
	case v.Pkg() != nil && !s.has(v.Pkg()):
		// Of what the standard library keeps, only its containers show anything.
		if path := v.Pkg().Path(); slices.Contains(keeping, path) && path != "context" {
			return slot{v.Type(), s.nodes["kept by "+path]}
		}
		return slot{t: v.Type()}
	}
	return slot{v.Type(), s.nodes[v.Pos()]}
}

// reaches reports whether reflection can get from x to the struct: through
// fields, elements, pointers, or the results of methods.
func (s *search) reaches(x slot) bool {
	if s.clear[x] {
		return false
	}
	seen := map[slot]bool{x: true}
	for work := []slot{x}; len(work) > 0; work = work[1:] {
		x := work[0]
		if s.is(x.t) || len(s.held[x.n]) > 0 {
			return true
		}
		next := s.contents(x)
		if named, ok := types.Unalias(x.t).(*types.Named); ok {
			for t := range named.TypeArgs().Types() {
				next = append(next, slot{t: t})
			}
			for m := range named.Origin().Methods() {
				if m.Pkg() != nil && s.has(m.Pkg()) && (m.Exported() || s.beyond.Mention != nil) {
					next = append(next, s.outputs(m.Signature())...)
				}
			}
		}
		for _, part := range next {
			if !seen[part] && !s.clear[part] {
				seen[part] = true
				work = append(work, part)
			}
		}
	}
	for x := range seen {
		s.clear[x] = true
	}
	return false
}

// outputs returns what a function can hand to its caller: its results, and the
// parameters that it can call or write through.
func (s *search) outputs(sig *types.Signature) (all []slot) {
	for i, v := range variables(sig) {
		if i >= sig.Params().Len() || len(parts(v.Type())) > 0 {
			all = append(all, s.declared(v))
		}
	}
	return all
}

// escape returns a name by which code beyond the graph can reach the struct.
func (s *search) escape() *Exposure {
	if s.beyond.Mention == nil {
		return nil
	}
	for _, p := range s.packages {
		for _, name := range p.Pkg.Scope().Names() {
			obj := p.Pkg.Scope().Lookup(name)
			var what string
			if obj.Exported() && s.beyond.Importers {
				what = fmt.Sprintf("can be reached through the exported %s by other packages, which are not analyzed here", name)
			} else if file := s.beyond.Mention(name); file != "" {
				what = fmt.Sprintf("may be reached through %s by %s, which is not analyzed here", name, file)
			} else {
				continue
			}
			slots := []slot{{obj.Type(), s.nodes[obj.Pos()]}}
			if fn, ok := obj.(*types.Func); ok {
				for _, v := range variables(fn.Signature()) {
					slots = append(slots, s.declared(v))
				}
			}
			if slices.ContainsFunc(slots, s.reaches) {
				return &Exposure{What: what, At: obj.Pos()}
			}
		}
	}
	return nil
}

func (*search) anyPart(value) bool { return true }

// inline reports whether the struct is part of the memory of a t.
func (s *search) inline(t types.Type) bool {
	seen := []types.Type{t}
	for i := 0; i < len(seen); i++ {
		var next []slot
		switch t := seen[i]; {
		case isParam(t):
			for _, v := range s.held[s.slot(t, nil).n] {
				next = append(next, v.slot)
			}
		case s.is(t):
			return true
		case isStruct(t) || isArray(t):
			next = s.contents(slot{t: t})
		}
		for _, part := range next {
			if !slices.Contains(seen, part.t) {
				seen = append(seen, part.t)
			}
		}
	}
	return false
}

func isStruct(t types.Type) bool {
	_, ok := t.Underlying().(*types.Struct)
	return ok
}

func (s *search) size(v value) bool { return !v.raw && (v.vague || s.inline(v.t)) }

func (s *search) pointee(v value) bool { return v.raw && s.inline(deref(v.t)) }

// misread reports whether converting v to the pointer type to depends on the layout.
func (s *search) misread(v value, to types.Type) bool {
	from, to := deref(v.t), deref(to)
	x, ok1 := from.Underlying().(*types.Struct)
	y, ok2 := to.Underlying().(*types.Struct)
	switch {
	case !v.raw, from.String() == to.String(), isParam(from) && isParam(to):
		return false
	case ok1 && ok2 && x.NumFields() > 0 && y.NumFields() > 0 && x.Field(0).Pos() == y.Field(0).Pos():
		return false
	}
	// Lock-free code reads a *T as an unsafe.Pointer.
	return s.inline(from) || !isRaw(to) && deref(to) == to
}
