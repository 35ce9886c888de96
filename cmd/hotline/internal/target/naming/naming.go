// Package naming says which field an instruction uses.
//
// It follows pointers through the machine code. Debug information gives the
// types of parameters and variables; each load, addition and spill then carries
// a type and an offset to the next register, until the instruction in question.
// Where a pointer was passed in, the same is asked of the caller. That names a
// field whose outer pointer is long dead, sees through inlining and generics,
// and needs neither the source nor the toolchain that built the program.
//
// A stack here is a list of addresses as linked, innermost first: an
// instruction, and then an address inside each call that led to it.
package naming

import (
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// A Namer names places in one program. It is not safe for concurrent use.
type Namer struct {
	program *code.Program
	info    *debuginfo.Info // nil if nothing can be named

	flows       map[uint64]*flow // by entry
	resultCache map[uint64][]*value
	lockers     map[uint64]bool
	receivers   map[reception]bool
	points      map[uint64]point
	nesting     int
	answers     map[question]*value
	asking      int
}

// New returns a Namer. Without debug information it names nothing, but still
// knows where locks are held.
func New(program *code.Program, info *debuginfo.Info) *Namer {
	return &Namer{
		program: program, info: info,
		flows: map[uint64]*flow{}, resultCache: map[uint64][]*value{}, lockers: map[uint64]bool{}, points: map[uint64]point{},
		answers:   map[question]*value{},
		receivers: map[reception]bool{},
	}
}

func (n *Namer) debugFunc(fn *code.Func) *debuginfo.Func {
	if n.info == nil || fn == nil {
		return new(debuginfo.Func)
	}
	return n.info.Func(fn.Func)
}

// A point is an instruction and what is known just before it.
type point struct {
	inst  isa.Inst
	state *state
}

// point returns the instruction that holds pc. Of an instruction with several
// parts it returns the one that uses memory.
func (n *Namer) point(pc uint64) point {
	p, ok := n.points[pc]
	if ok {
		return p
	}
	p.state = new(state)
	if fn := n.program.Func(pc); fn != nil && len(fn.Insts()) > 0 {
		i := fn.Index(pc+1) - 1
		if access, ok := fn.AccessAt(fn.Insts()[i].PC); ok {
			i = access
		}
		p = point{fn.Insts()[i], n.flow(fn).before(i)}
	}
	n.points[pc] = p
	return p
}

// takesLocks is a quick test that spares most functions the full analysis.
func (n *Namer) takesLocks(fn *code.Func) bool {
	takes, ok := n.lockers[fn.Entry]
	if !ok {
		takes = slices.ContainsFunc(fn.Insts(), func(in isa.Inst) bool {
			return in.Access == evidence.Atomic || in.Op == isa.Call && lockEffect(n.program.Callee(&in)) > 0
		})
		n.lockers[fn.Entry] = takes
	}
	return takes
}

// climb adds to v, a value in a stack's innermost function, what its callers
// know of the pointers that they passed.
func (n *Namer) climb(v *value, stack []uint64) *value {
	if len(stack) == 0 {
		return v
	}
	callee := n.program.Func(stack[0])
	v = n.resolve(callee, v)
	param := v.passedIn()
	if param == isa.None || len(stack) == 1 {
		return v
	}
	call := n.point(stack[1])
	direct := call.inst.Target == callee.Entry
	if call.inst.Op != isa.Call || !direct && call.inst.Target != 0 {
		return v
	}
	// A wrapper that leaves no frame changes only a method's receiver.
	direct = direct || n.stripped() && (param != n.program.Arch.Args[0] || !strings.Contains(callee.Name, ")."))
	var args registers
	args[param] = n.argument(n.climb(call.state.regs[param], stack[1:]))
	if arg := args[param]; direct && n.stripped() && arg != nil && arg.region == frame && !arg.indexed {
		v = inFrame(v, func(offset int64) *value { return n.climb(call.state.slots[arg.offset+offset], stack[1:]) })
	}
	// What is left may depend on a parameter of any caller, so none is kept.
	return n.resolve(callee, substitute(substitute(v, &args, direct), new(registers), true))
}

// passedIn returns the register that v, or a pointer on the way to it, was passed in.
func (v *value) passedIn() isa.Reg {
	for ; v != nil; v = v.holder {
		if v.param != isa.None {
			return v.param
		}
	}
	return isa.None
}

// Access returns the path to the memory that a stack's instruction uses, or
// nothing. The access is at the given offset in its cache line.
func (n *Namer) Access(stack []uint64, at int64) evidence.Path {
	p := n.point(stack[0])
	if p.inst.Access == "" {
		return nil
	}
	v := p.state.address(p.inst.Mem)
	if p.inst.Access != evidence.NilCheck {
		return n.path(n.inReceiver(stack[0], n.climb(v, stack)), &at)
	}
	// A nil check concerns the object, not what happens to come first in it.
	path := n.path(n.climb(v, stack[:1]), &at)
	for i := len(path) - len(path.Within()); i < len(path); i++ {
		outerStartsHere := i > 0 && path[i-1].Placed && path[i-1].Start == at
		if outerStartsHere && (path[i].Kind == evidence.Field || path[i].Kind == evidence.Element) {
			return path[:i+1]
		}
	}
	return path
}

// Operand returns the path to what a stack's instruction works on: its memory
// operand or, for a call, what the given argument points to.
func (n *Namer) Operand(stack []uint64, argument int) evidence.Path {
	switch p := n.point(stack[0]); {
	case p.inst.Op == isa.Call:
		return n.path(n.climb(p.state.regs[n.program.Arch.Args[argument]], stack), nil)
	case p.inst.Access != "":
		return n.path(n.inReceiver(stack[0], n.climb(p.state.address(p.inst.Mem), stack)), nil)
	}
	return nil
}

// Global returns the path to an address in a package-level variable, as linked,
// which is at the given offset in its cache line.
func (n *Namer) Global(addr uint64, at int64) evidence.Path {
	return n.path(&value{region: image, offset: int64(addr), param: isa.None}, &at)
}

// HeldBy returns the path to the byte at offset in a heap object, given that a
// package-level variable keeps a pointer to the object at addr, as linked.
func (n *Namer) HeldBy(addr uint64, offset, at int64) evidence.Path {
	v := n.load(new(state), &value{region: image, offset: int64(addr), param: isa.None})
	return n.path(v.plus(offset, false), &at)
}

// Allocated returns the path to the byte at offset at in a cache line, given the
// descriptor that the allocator recorded for its object, as linked.
func (n *Namer) Allocated(descriptor uint64, o evidence.Object, at int64) evidence.Path {
	if n.info == nil {
		return nil
	}
	t := n.info.TypeAt(descriptor)
	if t == nil || strings.HasPrefix(typeName(t), "map.") { // a map's insides go by its holder's name
		return nil
	}
	// An array is recorded by the type of its elements.
	return n.path(&value{typ: t, slice: o.Size >= 2*t.Size, offset: at - o.Start, param: isa.None}, &at)
}

// Beside returns the path to the byte at offset to in a cache line, if it lies
// in the same object as a stack's access at offset at.
func (n *Namer) Beside(stack []uint64, at, to int64) evidence.Path {
	p := n.point(stack[0])
	if p.inst.Access == "" {
		return nil
	}
	v := n.climb(p.state.address(p.inst.Mem), stack)
	if !v.typed() {
		return nil
	}
	return n.path(v.plus(to-at, false), &to)
}
