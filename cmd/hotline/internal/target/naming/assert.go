package naming

import (
	"math"
	"reflect"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// assertedSlot is no part of the frame. It keeps the pointer that was asserted last,
// which the code may load only afterwards.
const assertedSlot = math.MinInt64

// assert handles an instruction that is part of a type assertion, such as
// pool.Get().(*T), whose result often has no variable. The code compares an
// interface's first word with the address of T's descriptor, and branches. On the
// other branch the type is wrong, but the pointer is not used there until another
// assertion has replaced it.
func (f *flow) assert(s *state, in *isa.Inst) {
	if in.Compared == 0 || f.n.info == nil {
		return
	}
	var t *debuginfo.Type
	var first *value
	if in.Access != "" {
		first = f.n.load(s, s.address(in.Mem))
	}
	for r, v := range s.regs {
		if !in.Compared.Has(isa.Reg(r)) {
			continue
		}
		if asserted := f.n.assertedType(v); asserted != nil {
			t = asserted
		} else {
			first = v
		}
	}
	if t == nil {
		return
	}
	subject := f.n.secondWord(first)
	if subject == nil {
		subject = s.assertable()
	}
	if subject == nil {
		return
	}
	typed := func(v *value) *value {
		w := *v
		w.typ, w.boxed = t, true
		return &w
	}
	for r, v := range s.regs {
		if sameWord(v, subject) {
			s.regs[r] = typed(v)
		}
	}
	for offset, v := range s.slots {
		if sameWord(v, subject) {
			s.slots[offset] = typed(v)
		}
	}
	s.slots[assertedSlot] = typed(subject)
}

// sameWord reports whether v is subject, whatever type it was given before.
func sameWord(v, subject *value) bool {
	if v == nil || !v.boxed && v.holder == nil && v.param == isa.None && v.result.call == 0 {
		return false
	}
	w := *v
	w.typ, w.boxed = subject.typ, subject.boxed
	if subject.local == nil {
		w.local = nil
	}
	return equal(&w, subject)
}

// assertedType returns T if v points to the descriptor of *T, or to a method table of *T.
func (n *Namer) assertedType(v *value) *debuginfo.Type {
	if v == nil || v.region != image {
		return nil
	}
	t := n.described(v)
	if t == nil {
		t = n.info.TypeAt(n.program.File.Word(uint64(v.offset) + wordSize))
	}
	if t == nil || t.Kind != reflect.Pointer || t.Elem().Size == 0 {
		return nil
	}
	return t.Elem()
}

// secondWord returns an interface's pointer, if its first word has a known origin.
func (n *Namer) secondWord(first *value) *value {
	if !first.traceable() || first.typed() || first.offset != 0 {
		return nil
	}
	args := n.program.Arch.Args
	v := &value{boxed: true, param: isa.None}
	switch i := slices.Index(args, first.param); {
	case first.holder != nil:
		v.holder = first.holder.plus(wordSize, false)
	case first.result.call != 0:
		v.result = result{first.result.call, first.result.index + 1}
	case i >= 0 && i+1 < len(args):
		v.param = args[i+1]
	default:
		return nil
	}
	return v
}

// assertable returns the one interface's pointer in the registers, preferring
// one that has not been asserted yet.
func (s *state) assertable() *value {
	var fresh, all []*value
	for _, v := range s.regs {
		if v == nil || !v.boxed || v.offset != 0 || slices.ContainsFunc(all, func(w *value) bool { return equal(v, w) }) {
			continue
		}
		if all = append(all, v); v.typ == nil {
			fresh = append(fresh, v)
		}
	}
	switch {
	case len(fresh) == 1:
		return fresh[0]
	case len(all) == 1:
		return all[0]
	}
	return nil
}
