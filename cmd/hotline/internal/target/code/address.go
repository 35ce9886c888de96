package code

import (
	"encoding/binary"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// How far the search for a register's value may go.
const (
	maxLookBack = 32 // instructions
	maxDepth    = 5  // registers derived from registers
)

// A Thread is a thread's state between two instructions.
type Thread struct {
	PC    uint64 // the next instruction, as linked
	Regs  isa.Regs
	Stack []byte // from the stack pointer up
	// Return is where the current function returns to, as linked, or zero.
	Return uint64
	// Bias is how far the program runs from where it was linked.
	Bias uint64
	// Load reads a word of the target's memory as it is now. It may be nil.
	Load func(addr uint64) (uint64, bool)
}

// Address returns the address that instruction i of fn used, or is about to.
// It must lie in a straight line with t.PC.
//
// A load often overwrites its own base register. Address then works the old
// value out from where it came from: other registers, a stack slot, a global,
// a field, or the caller's own code.
func (p *Program) Address(t *Thread, fn *Func, i int) (uint64, bool) {
	v := view{p: p, t: t, fn: fn, at: fn.Index(t.PC), regs: t.Regs, known: 1<<isa.General - 1}
	return v.address(i, maxDepth)
}

// A view is a function in which some registers are known before instruction at.
type view struct {
	p      *Program
	t      *Thread
	fn     *Func
	at     int
	regs   isa.Regs
	known  isa.RegSet
	caller bool
}

func (v *view) address(i, depth int) (uint64, bool) {
	m := v.fn.Insts()[i].Mem
	addr, ok := v.t.Bias, true
	if m.Base != isa.None {
		addr, ok = v.value(m.Base, i, depth)
	}
	if ok && m.Index != isa.None {
		var index uint64
		index, ok = v.value(m.Index, i, depth)
		addr += index * uint64(m.Scale)
	}
	return addr + uint64(m.Disp), ok
}

// value returns what r held before instruction i.
func (v *view) value(r isa.Reg, i, depth int) (uint64, bool) {
	if x, ok := v.surviving(r, i); ok || depth == 0 {
		return x, ok
	}
	insts := v.fn.Insts()
	for j := i - 1; j >= i-maxLookBack; j-- {
		if j < 0 {
			return v.argument(r, depth-1)
		}
		if !v.fn.FallsInto(j + 1) {
			break
		}
		in := &insts[j]
		switch {
		case in.Writes.Has(r):
			return v.result(r, j, depth-1)
		case in.Op == isa.Store && in.Reg == r && in.Mem.Base == v.p.Arch.SP:
			return v.load(j, depth-1)
		case in.Op == isa.Addr && in.Mem.Base == r && in.Mem.Index == isa.None:
			if copied, ok := v.surviving(in.Reg, j+1); ok {
				return copied - uint64(in.Mem.Disp), true
			}
		}
	}
	return 0, false
}

// surviving returns what r held before instruction i, if it still can be told
// from the known registers: nothing in between did more than add a constant.
func (v *view) surviving(r isa.Reg, i int) (uint64, bool) {
	if !v.known.Has(r) {
		return 0, false
	}
	var added uint64
	for _, in := range v.fn.Insts()[min(i, v.at):max(i, v.at)] {
		if !in.Writes.Has(r) {
			continue
		}
		if in.Op != isa.Addr || in.Reg != r || in.Mem.Base != r || in.Mem.Index != isa.None {
			return 0, false
		}
		added += uint64(in.Mem.Disp)
	}
	if i < v.at {
		added = -added
	}
	return v.regs[r] + added, true
}

// result returns what instruction j put in r.
func (v *view) result(r isa.Reg, j, depth int) (uint64, bool) {
	in := &v.fn.Insts()[j]
	switch {
	case in.Reg != r:
	case in.Op == isa.Zero:
		return 0, true
	case in.Op == isa.Addr:
		return v.address(j, depth)
	case in.Op == isa.Load:
		return v.load(j, depth)
	}
	return 0, false
}

// load reads the word that instruction j loaded or stored.
func (v *view) load(j, depth int) (uint64, bool) {
	addr, ok := v.address(j, depth)
	if !ok {
		return 0, false
	}
	if word, ok := v.t.StackWord(addr - v.t.Regs[v.p.Arch.SP]); ok {
		return word, true
	}
	// The rest of the stack has changed since the sample. Pointers in the heap
	// and in globals seldom have.
	if v.t.Load == nil || v.fn.Insts()[j].Mem.Base == v.p.Arch.SP {
		return 0, false
	}
	return v.t.Load(addr)
}

// StackWord returns the word at an offset from the stack pointer.
func (t *Thread) StackWord(offset uint64) (uint64, bool) {
	if offset >= uint64(len(t.Stack)) || len(t.Stack[offset:]) < 8 {
		return 0, false
	}
	return binary.LittleEndian.Uint64(t.Stack[offset:]), true
}

// argument returns what the caller passed in r. Of the caller's registers only
// the stack pointer is known.
func (v *view) argument(r isa.Reg, depth int) (uint64, bool) {
	caller := v.p.Func(v.t.Return)
	frame, ok := v.fn.FrameSize(v.t.PC)
	if v.caller || caller == nil || !ok {
		return 0, false
	}
	call := caller.Index(v.t.Return) - 1
	if call < 0 {
		return 0, false
	}
	// A direct call of another function went through a wrapper, which may have
	// changed the argument.
	if in := caller.Insts()[call]; in.Op != isa.Call || in.Target != 0 && in.Target != v.fn.Entry {
		return 0, false
	}
	arch := v.p.Arch
	up := view{p: v.p, t: v.t, fn: caller, at: call, known: isa.Set(arch.SP), caller: true}
	up.regs[arch.SP] = v.t.Regs[arch.SP] + uint64(frame) + uint64(arch.CallPush)
	return up.value(r, call, depth)
}
