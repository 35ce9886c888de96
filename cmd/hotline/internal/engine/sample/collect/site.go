package collect

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// reach is how many instructions before and after a snapshot are searched for
// stores.
const reach = 16

// A site is what there is to know about a place where snapshots are taken.
type site struct {
	fn *code.Func // nil outside Go code
	// blamed is the instruction that the time goes to. An interrupt is taken
	// when a stalled instruction retires, so that is the one before the PC.
	blamed uint64
	// accesses holds the blamed instruction's access, if it has one, and the
	// stores around it. A store that misses does not stall: it waits in a buffer,
	// and some later instruction pays. So its line must be found from next door.
	accesses []*access
	// near holds the accesses whose NUMA nodes its samples tell, once it is known.
	near []*access

	// atStore says that the next instruction or the last is a store, if only to
	// the stack. A core whose buffer of stores is full stops at one.
	atStore bool

	// spins says that it is in a loop that does nothing but poll one word.
	spins bool

	frameless bool
	frameSize int
}

// An access is an instruction that uses memory other than its own stack frame.
type access struct {
	index int // in its function
	pc    uint64
	size  int
	kind  evidence.Access
	// from, if set, is a place in a straight line with the access where the
	// snapshot's registers also held.
	from uint64
}

func (c *Collector) site(pc uint64) *site {
	if s, ok := c.sites[pc]; ok {
		return s
	}
	s := &site{fn: c.Program.Func(pc), blamed: pc}
	if s.fn == nil {
		return s
	}
	c.sites[pc] = s
	size, known := s.fn.FrameSize(pc)
	s.frameless, s.frameSize = known && size <= int(c.Program.Arch.CallPush), size

	at := s.fn.Index(pc)
	if previous := c.previous(s.fn, at); previous != nil && slices.Contains(predecessors(s.fn, at), at-1) {
		// If jumps lead here too, the access is still the likeliest to have stalled.
		// Where a jump did, its address is a stray one that no conflict will confirm.
		s.blamed, s.accesses = previous.pc, []*access{previous}
	}
	if poll, ok := pollingLoop(s.fn, at); ok && c.access(s.fn, poll) != nil {
		s.blamed, s.accesses, s.spins = s.fn.Insts()[poll].PC, []*access{c.access(s.fn, poll)}, true
	}
	if c.Program.Arch.Early {
		c.addSkidded(s, pc)
	}
	note := func(i int) {
		if a := c.access(s.fn, i); a != nil && a.kind.Writes() && !slices.ContainsFunc(s.accesses, func(b *access) bool { return a.pc == b.pc }) {
			s.accesses = append(s.accesses, a)
		}
	}
	for i := at; i > at-reach && s.fn.FallsInto(i); i-- {
		note(i - 1)
	}
	insts := s.fn.Insts()
	s.atStore = at == 0 || slices.ContainsFunc(insts[at-1:min(at+1, len(insts))], func(in isa.Inst) bool {
		return in.Access == evidence.Write || in.Op == isa.Call
	})
	for i := at; i < min(at+reach, len(insts)) && !slices.Contains(transfers, insts[i].Op); i++ {
		note(i)
	}
	return s
}

var transfers = []isa.Op{isa.Call, isa.Jump, isa.Branch, isa.Return}

// previous returns the access of the instruction before instruction i, or nil.
func (c *Collector) previous(fn *code.Func, i int) *access {
	if i == 0 {
		return nil
	}
	return c.accessAt(fn, fn.Insts()[i-1].PC)
}

func (c *Collector) accessAt(fn *code.Func, pc uint64) *access {
	if i, ok := fn.AccessAt(pc); ok {
		return c.access(fn, i)
	}
	return nil
}

// access describes instruction i, or returns nil if its memory is no concern.
func (c *Collector) access(fn *code.Func, i int) *access {
	in, arch := &fn.Insts()[i], c.Program.Arch
	constant := in.Mem.Base == isa.None && !c.Program.File.IsData(uint64(in.Mem.Disp))
	if in.Access == "" || in.Mem.Base == arch.SP || in.Mem.Base == arch.G || constant {
		return nil
	}
	c.exclusive = c.exclusive || in.Exclusive
	return &access{index: i, pc: in.PC, size: int(in.Size), kind: in.Access}
}
