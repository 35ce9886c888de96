package naming

import (
	"reflect"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// step applies one instruction to s.
func (f *flow) step(s *state, in *isa.Inst) {
	f.trackLocks(s, in)
	f.assert(s, in)
	var result *value
	switch in.Op {
	case isa.Call:
		f.call(s, in)
	case isa.Zero:
		result = &value{region: null, param: isa.None}
	case isa.Addr:
		result = s.address(in.Mem)
	case isa.Load:
		result = f.n.load(s, s.address(in.Mem))
	case isa.Store:
		if to := s.address(in.Mem); to != nil && to.region == frame && !to.indexed {
			s.setSlot(to.offset, s.reg(in.Reg))
		}
	}
	for r := range s.regs {
		if in.Writes.Has(isa.Reg(r)) {
			s.regs[r] = nil
		}
	}
	if result != nil && in.Reg != isa.None {
		s.regs[in.Reg] = result
	}
}

func (s *state) reg(r isa.Reg) *value {
	if r == isa.None {
		return nil
	}
	return s.regs[r]
}

// address evaluates a memory operand.
func (s *state) address(m isa.Mem) *value {
	base := s.reg(m.Base)
	if m.Base == isa.None {
		base = &value{region: image, param: isa.None}
	}
	if m.Index == isa.None {
		if m.Disp == 0 {
			return base
		}
		return base.plus(m.Disp, false)
	}
	// In an unscaled sum either operand may be the pointer.
	if index := s.regs[m.Index]; m.Scale <= 1 && index.pointerness() > base.pointerness() {
		base = index
	}
	return base.plus(m.Disp, true)
}

// pointerness ranks how sure it is that v is a pointer.
func (v *value) pointerness() int {
	switch {
	case v == nil || v.region == null:
		return 0
	case v.typed():
		return 3
	case v.holder != nil:
		return 2
	}
	return 1
}

// load returns the word at an address.
func (n *Namer) load(s *state, addr *value) *value {
	if addr != nil && addr.region == frame {
		return s.slots[addr.offset]
	}
	if asserted := s.slots[assertedSlot]; asserted != nil && addr != nil && equal(asserted.holder, addr) {
		return asserted
	}
	t, offset, _ := n.root(addr)
	switch {
	case t != nil:
		if v := pointerIn(t, addr.slice, offset); v != nil {
			v.holder = addr.trimmed(maxHolders - 1)
			return v
		}
		// An interface's first word leads to its second, when it is asserted.
		if next := pointerIn(t, addr.slice, offset+wordSize); next != nil && next.boxed {
			return &value{holder: addr.trimmed(maxHolders - 1), param: isa.None}
		}
	case n.stripped() && addr.traceable():
		return &value{holder: addr.trimmed(maxUntyped - 1), param: isa.None}
	}
	return nil
}

// root returns the type of the object or global that v points into, and v's
// offset in it. The type is nil if unknown.
func (n *Namer) root(v *value) (*debuginfo.Type, int64, *debuginfo.Global) {
	switch {
	case v == nil:
	case v.region == object:
		return v.typ, v.offset, nil
	case v.region == image && n.info != nil:
		if g := n.info.GlobalAt(uint64(v.offset)); g != nil {
			return g.Type(), v.offset - int64(g.Addr), g
		}
	}
	return nil, 0, nil
}

// call applies a call: it clears the registers, and fills in the results.
func (f *flow) call(s *state, in *isa.Inst) {
	arch, name := f.n.program.Arch, f.n.program.Callee(in)
	switch {
	case strings.Contains(name, "gcWriteBarrier"):
		s.regs[arch.BarrierResult] = nil
		return
	case evidence.EffectOf.Get(name) == evidence.KeepsRegisters:
		return
	}
	args := s.regs
	s.regs = registers{}
	s.regs[arch.SP], s.regs[arch.FP] = args[arch.SP], args[arch.FP]
	if f.n.stripped() {
		f.inferResults(s, in, name, &args)
	} else if usesMap(name) {
		s.regs[arch.Args[0]] = f.n.mapElement(args[arch.Args[1]])
	} else if name != "" {
		for i, v := range f.n.results(f.n.program.Func(in.Target)) {
			s.regs[arch.Args[i]] = substitute(v, &args, true)
		}
	}
}

// mapElement returns the address of some element of the map m.
func (n *Namer) mapElement(m *value) *value {
	t := n.declaredType(m)
	if t == nil || t.Kind != reflect.Map || t.Elem().Size == 0 {
		return nil
	}
	return &value{typ: t.Elem(), slice: true, indexed: true, holder: m.holder, local: m.local, param: isa.None}
}

// results returns what a function leaves in the result registers.
func (n *Namer) results(fn *code.Func) []*value {
	// Following a small function's code tells where its result points, as in
	// "return &c.shards[i]", and not only its type.
	const small, maxNesting = 512, 2
	if results, ok := n.resultCache[fn.Entry]; ok {
		return results
	}
	var results []*value
	for _, t := range n.debugFunc(fn).Results {
		if words, ok := inRegisters(nil, t); ok && len(results)+len(words) <= len(n.program.Arch.Args) {
			results = append(results, words...)
		}
	}
	n.resultCache[fn.Entry] = results
	if len(results) > 0 && results[0].typed() && fn.End-fn.Entry <= small && n.nesting < maxNesting {
		n.nesting++
		if v := n.flow(fn).returned(0); v.typed() && v.region != frame {
			results[0] = v
		}
		n.nesting--
	}
	return results
}

// returned returns a word of the function's results, over all its returns.
func (f *flow) returned(index int) *value {
	v := &value{region: null}
	for _, b := range f.blocks {
		if b.out != nil && f.fn.Insts()[b.end-1].Op == isa.Return {
			v = join(v, f.n.resolve(f.fn, b.out.regs[f.n.program.Arch.Args[index]]))
		}
	}
	return v
}

// inRegisters appends the integer registers in which Go's calling convention
// passes a t. It reports false if t goes on the stack.
func inRegisters(words []*value, t *debuginfo.Type) ([]*value, bool) {
	ok := true
	switch t.Kind {
	case reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128:
	case reflect.Struct:
		for i := 0; ok && i < len(t.Fields); i++ {
			words, ok = inRegisters(words, t.Fields[i].Type)
		}
	case reflect.Array:
		if t.Size > 0 {
			words, ok = inRegisters(words, t.Elem())
			ok = ok && t.Size == t.Elem().Size
		}
	default:
		for offset := int64(0); offset < min(t.Size, 3*wordSize); offset += wordSize {
			words = append(words, pointerIn(t, false, offset))
		}
	}
	return words, ok
}
