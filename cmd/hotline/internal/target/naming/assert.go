package naming

import (
	"encoding/binary"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// assert handles instruction i if it is part of a type assertion, such as
// pool.Get().(*T), whose result often has no variable. The code loads the address
// of T's description and branches. If one interface's pointer is at hand, that is
// the one being asserted. On the other branch the type is wrong, but the pointer
// is not used there until another assertion has replaced it.
func (f *flow) assert(s *state, i int) {
	const branchWithin = 4
	insts := f.fn.Insts()
	if insts[i].Op != isa.Addr || f.n.info == nil {
		return
	}
	description := s.reg(insts[i].Reg)
	next := insts[i+1 : min(i+1+branchWithin, len(insts))]
	ends := slices.IndexFunc(next, func(in isa.Inst) bool { return in.Op == isa.Branch || in.Op == isa.Call })
	if description == nil || description.region != image || ends < 0 || next[ends].Op != isa.Branch {
		return
	}
	t, subject := f.n.assertedType(uint64(description.offset)), s.assertable()
	if t == nil || subject == nil {
		return
	}
	typed := *subject
	typed.typ = t
	for r, v := range s.regs {
		if equal(v, subject) {
			s.regs[r] = &typed
		}
	}
	for offset, v := range s.slots {
		if equal(v, subject) {
			s.slots[offset] = &typed
		}
	}
}

// assertedType returns T if addr describes *T, or is a method table of *T.
func (n *Namer) assertedType(addr uint64) *debuginfo.Type {
	t := n.info.PointerType(addr)
	if word := n.program.File.Read(addr+wordSize, wordSize); t == nil && len(word) == wordSize {
		t = n.info.PointerType(binary.LittleEndian.Uint64(word))
	}
	if t == nil || t.Elem().Size == 0 {
		return nil
	}
	return t.Elem()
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
