package naming

import (
	"iter"
	"maps"
	"slices"
	"sort"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// maxPasses bounds the passes over a function. Each carries what is known once
// more round its loops.
const maxPasses = 6

type registers [isa.Registers]*value

// A state is what is known between two instructions.
type state struct {
	regs  registers
	slots map[int64]*value // by offset from the stack pointer at entry
	held  []*value         // the locks that this function has taken; nil if unknown
	lent  bool             // it has released a lock that it did not take
}

func (s *state) clone() *state {
	return &state{s.regs, maps.Clone(s.slots), slices.Clone(s.held), s.lent}
}

func (s *state) equal(t *state) bool {
	return t != nil && s.lent == t.lent && slices.EqualFunc(s.regs[:], t.regs[:], equal) &&
		maps.EqualFunc(s.slots, t.slots, equal) && slices.EqualFunc(s.held, t.held, equal)
}

// join keeps in s only what is also true in t.
func (s *state) join(t *state) {
	for r := range s.regs {
		s.regs[r] = join(s.regs[r], t.regs[r])
	}
	for offset, v := range s.slots {
		s.setSlot(offset, join(v, t.slots[offset]))
	}
	s.lent = s.lent && t.lent
	s.held = s.held[:min(len(s.held), len(t.held))]
	for i := range s.held {
		s.held[i] = join(s.held[i], t.held[i])
	}
}

func (s *state) setSlot(offset int64, v *value) {
	if v == nil {
		delete(s.slots, offset)
	} else {
		s.slots[offset] = v
	}
}

// A block is a run of instructions that is entered only at its start.
type block struct {
	start, end int
	preds      []*block
	in, out    *state // nil until reached
}

// A flow follows pointers, and the locks held, through one function's code.
type flow struct {
	n      *Namer
	fn     *code.Func
	debug  *debuginfo.Func
	seeds  []seed
	blocks []*block
}

func (n *Namer) flow(fn *code.Func) *flow {
	if f, ok := n.flows[fn.Entry]; ok {
		return f
	}
	f := &flow{n: n, fn: fn, debug: n.debugFunc(fn)}
	n.flows[fn.Entry] = f // a recursive function sees its own unfinished flow
	f.seeds = f.findSeeds()
	f.splitBlocks()
	f.solve()
	return f
}

func (f *flow) splitBlocks() {
	insts := f.fn.Insts()
	for i := range insts {
		if i == 0 || f.fn.IsTarget(i) || f.endsBlock(&insts[i-1]) {
			f.blocks = append(f.blocks, &block{start: i})
		}
		f.blocks[len(f.blocks)-1].end = i + 1
	}
	var switches []*block
	for i, b := range f.blocks {
		last := &insts[b.end-1]
		if i+1 < len(f.blocks) && (last.Op == isa.Branch || !f.endsBlock(last)) {
			f.blocks[i+1].preds = append(f.blocks[i+1].preds, b)
		}
		switch {
		case last.Op != isa.Jump && last.Op != isa.Branch:
		case last.Target == 0:
			switches = append(switches, b)
		case f.fn.Entry < last.Target && last.Target < f.fn.End:
			to := f.blockOf(f.fn.Index(last.Target))
			to.preds = append(to.preds, b)
		}
	}
	// A jump table's cases are the blocks that nothing else reaches. What follows
	// a call that never returns is not one.
	for _, b := range f.blocks[min(1, len(f.blocks)):] {
		if len(b.preds) == 0 && insts[b.start-1].Op != isa.Call {
			b.preds = switches
		}
	}
}

func (f *flow) endsBlock(in *isa.Inst) bool {
	return in.Op == isa.Jump || in.Op == isa.Branch || in.Op == isa.Return || f.n.program.NeverReturns(in)
}

func (f *flow) blockOf(i int) *block {
	return f.blocks[max(0, sort.Search(len(f.blocks), func(b int) bool { return f.blocks[b].start > i })-1)]
}

func (f *flow) solve() {
	for changed, pass := true, 0; changed && pass < maxPasses; pass++ {
		changed = false
		for _, b := range f.blocks {
			if in := f.enter(b); in != nil && !in.equal(b.in) {
				b.in, changed = in, true
				b.out = f.run(b, b.end)
			}
		}
	}
}

// enter returns the state at the start of a block, or nil if it is not reached.
func (f *flow) enter(b *block) *state {
	if b.start == 0 {
		return f.entryState()
	}
	var s *state
	for _, p := range b.preds {
		switch {
		case p.out == nil:
		case s == nil:
			s = p.out.clone()
		default:
			s.join(p.out)
		}
	}
	return s
}

func (f *flow) entryState() *state {
	arch := f.n.program.Arch
	s := &state{slots: map[int64]*value{}}
	s.regs[arch.SP] = &value{region: frame, param: isa.None}
	for _, r := range arch.Args {
		s.regs[r] = &value{param: r}
	}
	if closure := closureType(f.fn.Name, f.debug.Captured); closure != nil {
		s.regs[arch.Closure] = &value{typ: closure, param: isa.None}
	} else if f.n.stripped() {
		s.regs[arch.Closure] = &value{param: arch.Closure}
	}
	return s
}

// run returns the state before instruction end, which is in b or just after it.
func (f *flow) run(b *block, end int) *state {
	s, insts := b.in.clone(), f.fn.Insts()
	for i := b.start; i <= end && i < b.end; i++ {
		f.prepare(s, b, i)
		if i < end {
			f.step(s, &insts[i])
		}
	}
	return s
}

// states yields each instruction that is reached, and the state before it, which
// lasts only until the next.
func (f *flow) states() iter.Seq2[*isa.Inst, *state] {
	return func(yield func(*isa.Inst, *state) bool) {
		for _, b := range f.blocks {
			if b.in == nil {
				continue
			}
			s := b.in.clone()
			for i := b.start; i < b.end; i++ {
				f.prepare(s, b, i)
				if !yield(&f.fn.Insts()[i], s) {
					return
				}
				f.step(s, &f.fn.Insts()[i])
			}
		}
	}
}

// prepare applies the seeds that come before instruction i.
func (f *flow) prepare(s *state, b *block, i int) {
	if insts := f.fn.Insts(); i == b.start || insts[i].PC != insts[i-1].PC {
		f.plant(s, insts[i].PC, i == b.start)
	}
}

// before returns the state before instruction i. The caller must not change it.
func (f *flow) before(i int) *state {
	if i < 0 || i >= len(f.fn.Insts()) || f.blockOf(i).in == nil {
		return new(state)
	}
	return f.run(f.blockOf(i), i)
}
