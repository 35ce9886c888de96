package collect

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// skid is how many instructions after an atomic operation its sample may land,
// where interrupts are not tied to the instruction that stalled.
const skid = 4

// before lists the accesses among the n instructions that may have run before
// pc, by any path, nearest first. It enters an LL/SC loop only if that surely
// ran: each has an LSE twin with the same address.
func (c *Collector) before(fn *code.Func, pc uint64, n int) (found []*access) {
	// A path has come back as far as instruction i.
	type path struct {
		i       int
		from    uint64     // as in access
		written isa.RegSet // after from
		pending isa.RegSet // from i to from
		forked  bool       // there was another way here
	}
	insts, seen := fn.Insts(), map[int]bool{}
	paths := []path{{i: fn.Index(pc), from: pc}}
	for ; n > 0 && paths != nil && paths[0].i < len(insts); n-- {
		var longer []path
		for _, p := range paths {
			for _, j := range predecessors(fn, p.i) {
				q, in := p, &insts[j]
				if j != p.i-1 {
					q.from, q.written, q.pending = in.PC, p.written|p.pending, 0
				}
				q.i, q.pending = j, q.pending|in.Writes
				q.forked = q.forked || fn.IsTarget(p.i)
				if seen[j] || in.Exclusive && q.forked {
					continue
				}
				seen[j], longer = true, append(longer, q)
				if a := c.access(fn, j); a != nil && q.written&isa.Set(in.Mem.Base, in.Mem.Index) == 0 {
					a.from, found = q.from, append(found, a)
				}
			}
		}
		paths = longer
	}
	return found
}

// predecessors returns the instructions that lead to instruction i, other than calls.
func predecessors(fn *code.Func, i int) (from []int) {
	insts := fn.Insts()
	if i > 0 && !slices.Contains([]isa.Op{isa.Call, isa.Jump, isa.Return}, insts[i-1].Op) {
		from = append(from, i-1)
	}
	if !fn.IsTarget(i) {
		return from
	}
	for j, in := range insts {
		if in.Target == insts[i].PC && in.Op != isa.Call {
			from = append(from, j)
		}
	}
	return from
}

// addSkidded widens the blame on a processor whose interrupts are imprecise. The
// access at pc may have been abandoned to take one, and an atomic operation may
// lie some way back. An atomic operation is the likeliest to have stalled.
func (c *Collector) addSkidded(s *site, pc uint64) {
	isAtomic := func(a *access) bool { return a.kind == evidence.Atomic }
	candidates := slices.Clone(s.accesses)
	if a := c.accessAt(s.fn, pc); a != nil {
		candidates = append(candidates, a)
	}
	if !slices.ContainsFunc(candidates, isAtomic) {
		near := c.before(s.fn, pc, skid)
		if i := slices.IndexFunc(near, isAtomic); i >= 0 {
			candidates = append(candidates, near[i])
		}
	}
	if len(candidates) > 0 {
		s.blamed, s.accesses = candidates[max(0, slices.IndexFunc(candidates, isAtomic))].pc, candidates
	}
}

// isChain reports whether instruction i is a load in a loop whose result, and
// nothing else, is what changes its own address: p = p.next.
func isChain(fn *code.Func, i int) bool {
	insts := fn.Insts()
	load := &insts[i]
	n := slices.IndexFunc(insts[i:], func(in isa.Inst) bool { return in.Op != isa.Call && in.Target != 0 && in.Target <= load.PC })
	if load.Op != isa.Load || !isa.Set(load.Mem.Base, load.Mem.Index).Has(load.Reg) || n < 0 {
		return false
	}
	return !slices.ContainsFunc(insts[fn.Index(insts[i+n].Target):i+n], func(in isa.Inst) bool {
		return in.Op == isa.Call || in.PC != load.PC && in.Writes.Has(load.Reg)
	})
}

// address returns the address that an access near a sample used.
func (c *Collector) address(t code.Thread, fn *code.Func, a *access) (uint64, bool) {
	if a.from != 0 {
		t.PC = a.from
	}
	return c.Program.Address(&t, fn, a.index)
}

// pollingLoop returns the load of a loop through instruction i that does nothing
// but test one word, as the waiters for a spin lock do.
func pollingLoop(fn *code.Func, i int) (load int, ok bool) {
	const longest = 8
	insts := fn.Insts()
	var search func(path []int) bool
	search = func(path []int) bool {
		for _, j := range predecessors(fn, path[len(path)-1]) {
			if j == i {
				if load, ok = onlyPolls(insts, path); ok {
					return true
				}
			} else if len(path) < longest && !slices.Contains(path, j) && search(append(path, j)) {
				return true
			}
		}
		return false
	}
	ok = i < len(insts) && search([]int{i})
	return load, ok
}

// onlyPolls returns the one load of a loop in which nothing else changes.
func onlyPolls(insts []isa.Inst, loop []int) (load int, ok bool) {
	var loads, branches int
	var written isa.RegSet
	for _, j := range loop {
		switch in := &insts[j]; {
		case in.Access == evidence.Read:
			load, loads, written = j, loads+1, written|in.Writes
		case in.Op == isa.Branch:
			branches++
		case in.Access == evidence.NilCheck:
		case in.Access == "" && (in.Constant || in.Op == isa.Zero):
			written |= in.Writes
		case in.Access != "" || in.Writes != 0 || in.Op == isa.Call:
			return 0, false
		}
	}
	return load, loads == 1 && branches > 0 && written&isa.Set(insts[load].Mem.Base, insts[load].Mem.Index) == 0
}
