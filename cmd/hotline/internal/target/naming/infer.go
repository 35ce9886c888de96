package naming

import (
	"reflect"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// A stripped program does not declare its variables. There, a function's flow
// knows the types of its receiver and of what it allocates or asserts, and of any
// other pointer only where it came from. This file follows such a pointer back
// through the code, once a name depends on it, until it meets a type.

// A result is a word that a call returned.
type result struct {
	call  uint64 // zero if there is none
	index int    // among the result registers
}

// A question is something that takes a look at other functions to answer.
type question struct {
	about uint8
	addr  uint64
	part  int64
}

const (
	aboutResult   = iota // of the function at addr
	aboutCaptured        // word of the closure at addr
	aboutGlobal          // word at addr
)

// maxReferrers bounds the functions that are asked about one address.
const maxReferrers = 12

func (n *Namer) stripped() bool { return n.info != nil && n.info.Stripped() }

// traceable reports whether v has a type, or an origin that may lead to one.
func (v *value) traceable() bool {
	return v != nil && (v.typed() || v.holder != nil || v.param != isa.None || v.result.call != 0)
}

// answer remembers what find returns. A question that depends on itself, or on too
// long a chain of others, has no answer.
func (n *Namer) answer(q question, find func() *value) *value {
	const longest = 10
	v, asked := n.answers[q]
	if !asked && n.asking < longest {
		n.answers[q] = nil
		n.asking++
		v = find()
		n.asking--
		n.answers[q] = v
	}
	return v
}

// resolve gives v, a value in fn, the type that its origin has. What it returns may
// still depend on a parameter of fn.
func (n *Namer) resolve(fn *code.Func, v *value) *value {
	if v == nil || v.region != object || !n.stripped() {
		return v
	}
	w := *v
	w.holder, w.result = n.resolve(fn, v.holder), result{}
	var origin *value
	switch {
	case v.typ != nil:
	case v.result.call != 0:
		origin = n.returnedBy(fn, v.result)
	case w.holder == nil:
	case w.holder.region == image:
		origin = n.heldByGlobal(fn, w.holder)
	case w.holder.typ != nil:
		return n.load(new(state), w.holder).plus(v.offset, v.indexed)
	case w.holder.param == n.program.Arch.Closure && !w.holder.indexed:
		origin = n.captured(fn, w.holder.offset)
	}
	if origin == nil {
		return &w
	}
	return origin.plus(v.offset, v.indexed)
}

// returnedBy returns the result of one of fn's calls.
func (n *Namer) returnedBy(fn *code.Func, r result) *value {
	call := n.point(r.call)
	callee := n.program.Func(call.inst.Target)
	if callee == nil {
		return nil
	}
	if usesMap(callee.Name) && r.index == 0 {
		return n.mapElement(n.resolve(fn, call.state.regs[n.program.Arch.Args[1]]))
	}
	v := n.answer(question{aboutResult, callee.Entry, int64(r.index)}, func() *value {
		return n.flow(callee).returned(r.index)
	})
	if v == nil || v.region == null || v.region == frame {
		return nil
	}
	var args registers
	if param := v.passedIn(); param != isa.None {
		args[param] = n.argument(n.resolve(fn, call.state.regs[param]))
	}
	return n.resolve(fn, substitute(v, &args, true))
}

// argument returns what a callee can learn from v. The address of a variable that
// has no name says less than the callee's own type.
func (n *Namer) argument(v *value) *value {
	if _, _, global := n.root(v); v != nil && v.region == image && global == nil {
		return nil
	}
	return v
}

// inFrame rewrites v, which hangs from a parameter that points to an object in the
// caller's frame. Such an object often has no descriptor, but the caller knows the
// words that it put there.
func inFrame(v *value, word func(offset int64) *value) *value {
	if v.holder == nil || v.typ != nil {
		return v
	}
	if v.holder.param == isa.None {
		w := *v
		w.holder = inFrame(v.holder, word)
		return &w
	}
	if held := word(v.holder.offset); held != nil && held.typ != nil && !v.holder.indexed {
		return held.plus(v.offset, v.indexed)
	}
	return v
}

// outside returns what is true of v, a value in fn, in other functions.
func (n *Namer) outside(fn *code.Func, v *value) *value {
	if v = substitute(n.resolve(fn, v), new(registers), true); v == nil || v.typ == nil && !v.opaque {
		return nil
	}
	return v
}

// captured returns a word of fn's closure, as the function that made it left it.
func (n *Namer) captured(fn *code.Func, offset int64) *value {
	return n.answer(question{aboutCaptured, fn.Entry, offset}, func() *value {
		for _, maker := range n.program.Referrers(fn.Entry, fn.Entry, maxReferrers) {
			if v := n.flow(maker).closureWord(fn.Entry, offset); v != nil {
				return v
			}
		}
		return nil
	})
}

// closureWord finds where the function makes a closure of the code at entry, and
// returns the closure's word at offset.
func (f *flow) closureWord(entry uint64, offset int64) *value {
	var closure *value
	for in, s := range f.states() {
		if in.Op == isa.Call {
			closure = nil // its slots may be used again
		}
		if in.Op != isa.Store {
			continue
		}
		to, word := s.address(in.Mem), s.reg(in.Reg)
		switch {
		case word != nil && word.region == image && uint64(word.offset) == entry && to != nil:
			// One in the heap was allocated with a type, which describes each word.
			if closure = to; to.typ != nil {
				return pointerIn(to.typ, false, offset)
			}
		case closure != nil && closure.region == frame && equal(to, closure.plus(offset, false)):
			return f.n.outside(f.fn, word)
		}
	}
	return nil
}

// heldByGlobal returns the pointer in a package-level variable that fn uses. Its
// type is that of what some function stores there, or else the largest whose
// methods are called on it: the others are fields at its start.
func (n *Namer) heldByGlobal(fn *code.Func, addr *value) *value {
	if !n.program.File.IsData(uint64(addr.offset)) {
		return nil
	}
	// Any element of an array will do.
	same := func(v *value) bool { return v != nil && v.region == image && v.offset == addr.offset }
	return n.answer(question{aboutGlobal, uint64(addr.offset), 0}, func() (best *value) {
		for _, user := range n.program.Referrers(uint64(addr.offset), fn.Entry, maxReferrers) {
			for in, s := range n.flow(user).states() {
				switch first := s.regs[n.program.Arch.Args[0]]; {
				case in.Op == isa.Store && same(s.address(in.Mem)):
					if v := n.outside(user, s.reg(in.Reg)); v != nil && v.offset == 0 && !v.indexed {
						return &value{typ: v.typ, slice: v.slice, opaque: v.opaque, holder: addr, param: isa.None}
					}
				case in.Op == isa.Call && first != nil && first.offset == 0 && !first.indexed && same(first.holder):
					t := n.debugFunc(n.program.Func(in.Target)).Receiver
					if t != nil && t.Kind == reflect.Pointer && (best == nil || t.Elem().Size > best.typ.Size) {
						best = &value{typ: t.Elem(), holder: addr, param: isa.None}
					}
				}
			}
		}
		return best
	})
}

func usesMap(function string) bool {
	return strings.HasPrefix(function, "runtime.mapaccess") || strings.HasPrefix(function, "runtime.mapassign")
}

// inferResults fills in the results of a call in a stripped program. The runtime's
// allocators and maps are told the type; other calls are looked into later, if at all.
func (f *flow) inferResults(s *state, in *isa.Inst, name string, args *registers) {
	const (
		usual           = 6 // more words than nearly any function returns
		growsliceTypeAt = 4
	)
	regs := f.n.program.Arch.Args
	for i, r := range regs[:usual] {
		s.regs[r] = &value{result: result{in.PC, i}, param: isa.None}
	}
	v := value{param: isa.None}
	switch {
	case name == "runtime.newobject":
		v.typ = f.n.described(args[regs[0]])
	case strings.HasPrefix(name, "runtime.mallocgc"):
		v.typ = f.n.described(args[regs[1]])
	case strings.HasPrefix(name, "runtime.makeslice"):
		v.typ, v.slice = f.n.described(args[regs[0]]), true
	case name == "runtime.growslice":
		v.typ, v.slice = f.n.described(args[regs[growsliceTypeAt]]), true
	case usesMap(name):
		if m := args[regs[1]]; m != nil {
			v.holder = m.holder
		}
		if t := f.n.described(args[regs[0]]); t != nil {
			v.typ, v.slice, v.indexed = t.Elem(), true, true
		}
	}
	if v.typ != nil && v.typ.Size > 0 {
		s.regs[regs[0]] = &v
	}
}

// described returns the type whose descriptor v points to, or nil.
func (n *Namer) described(v *value) *debuginfo.Type {
	if v == nil || v.region != image || v.indexed {
		return nil
	}
	return n.info.TypeAt(uint64(v.offset))
}
