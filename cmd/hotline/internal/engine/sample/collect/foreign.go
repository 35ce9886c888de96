package collect

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// foreignStack returns the stack and the goroutine of a snapshot outside Go code.
// C keeps neither frame pointers nor the goroutine's register, so the Go part is
// the call into C in which the last look found this thread.
func (c *Collector) foreignStack(s *isa.Snapshot, t *code.Thread, top []string) (*stack, uint64) {
	top = c.appendForeign(top, s, t)
	pcs := c.appendCalls(c.pcs[:0], s.Returns)
	call, ok := c.looker.inC[s.Thread]
	if !ok {
		call, ok = c.looker.inC[0]
		call.goroutine = uint64(s.Thread)
	}
	// The kernel's time functions are called with the frame pointers intact.
	if inVDSO := top[len(top)-1] == evidence.ForeignPrefix+"[vdso]"; !ok || inVDSO {
		return c.stacks.intern(pcs, top...), s.Regs[c.Program.Arch.G]
	}
	return c.stacks.intern(append(pcs[:0], call.stack.pcs...), top...), call.goroutine
}

// appendForeign appends the name of the function that a snapshot is in. For the
// inside of a lock it adds the caller, which is the first return address on the stack.
func (c *Collector) appendForeign(top []string, s *isa.Snapshot, t *code.Thread) []string {
	name := ""
	if c.Foreign != nil {
		name, _ = c.Foreign(s.PC)
	}
	if name == "" {
		return append(top, evidence.ForeignFunction)
	}
	top = append(top, evidence.ForeignPrefix+name)
	if _, locks := evidence.OperationOf.Lookup(evidence.ForeignPrefix + name); !locks {
		return top
	}
	const words = 16
	var candidates []uint64
	if link := c.Program.Arch.Link; link != isa.None {
		candidates = append(candidates, s.Regs[link])
	}
	for i := range uint64(words) {
		word, _ := t.StackWord(i * wordSize)
		candidates = append(candidates, word)
	}
	for _, addr := range slices.DeleteFunc(candidates, func(addr uint64) bool { return c.Program.Func(addr-c.Bias) != nil }) {
		caller, exact := c.Foreign(addr)
		if _, locks := evidence.OperationOf.Lookup(evidence.ForeignPrefix + caller); exact && !locks {
			return append(top, evidence.ForeignPrefix+caller)
		}
	}
	return top
}

func (c *Collector) hasTrait(pc uint64, trait evidence.Trait) bool {
	fn := c.Program.Func(pc)
	return fn != nil && evidence.TraitOf.Get(fn.Name) == trait
}

// mendCallers finds the callers of assembly that uses the frame pointer for data,
// as hashes and ciphers do. It reads them from the stack as it is now, which
// serves if that holds a call of the same function; otherwise it takes those that
// it found last.
func (c *Collector) mendCallers(s *isa.Snapshot, site *site, t *code.Thread) {
	arch := c.Program.Arch
	saved := s.Regs[arch.SP] + uint64(site.frameSize) - wordSize
	if arch.Link != isa.None || site.frameless || site.frameSize == 0 || s.Regs[arch.FP] == saved || !c.Program.IsAssembly(site.fn) {
		return
	}
	if _, returns := c.Memory.Walk(saved, saved); len(returns) > 0 && c.hasTrait(returns[len(returns)-1]-c.Bias, evidence.EndsGoroutine) {
		if caller := c.Program.Func(returns[0] - c.Bias - 1); caller != nil && caller.Insts()[caller.Index(returns[0]-c.Bias)-1].Target == site.fn.Entry {
			c.callers[site.fn.Entry] = returns
		}
	}
	if returns := c.callers[site.fn.Entry]; returns != nil {
		s.Returns, t.Return = returns, returns[0]-c.Bias
	}
}
