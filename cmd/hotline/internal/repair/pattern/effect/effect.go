// Package effect says which memory an instruction may read and write.
//
// For one function at a time it works out where each value may point. Memory is
// split into objects: one for each allocation in the function, two for each
// parameter (what it points to, and all that lies beyond), and one for the rest.
// Fields and the order of statements are ignored, so the answers err toward more.
// A call applies the callee's summary, or a rule for the standard library
// (std.go). Whatever has neither is opaque: it may do anything.
package effect

import (
	"go/token"
	"slices"

	"golang.org/x/tools/container/intsets"
	"golang.org/x/tools/go/ssa"
)

// An Analysis holds what has been worked out so far.
type Analysis struct {
	// Body returns fn with its instructions, or nil if they are unknown or differ between builds.
	Body func(fn *ssa.Function) *ssa.Function
	// Fixed reports whether the variable at addr never changes once others can see it.
	Fixed func(addr ssa.Value) bool

	flows     map[*ssa.Function]*Flow
	callees   map[*ssa.Function]*Flow
	unsettled []*Flow // callees whose summaries may rest on an unfinished one
	recursive bool
}

// An Effect is what one instruction may do.
type Effect struct {
	// Opaque says why it may do anything, as in "calls a function value".
	Opaque string
	// Reads and Writes are the kinds of memory that it uses and another goroutine may reach.
	Reads, Writes Kinds
	Clock         bool // it reads the time
	Risky         bool // it may panic, or never end

	// ReadAt, WriteAt and OpaqueAt are where those happen, which may be in a callee.
	ReadAt, WriteAt, OpaqueAt token.Pos
}

// An action is an Effect on all memory, shared or not.
type action struct {
	Effect
	reads, writes intsets.Sparse
	stores        []store
}

// A store puts pointers to some objects in others.
type store struct{ into, what *intsets.Sparse }

// The first objects. Those of parameter i are param(i) and param(i)+1.
const (
	elsewhere = iota
	fresh     // in a summary, all that the callee allocates
)

func param(i int) int { return 2 + 2*i }

// Of returns the flow of pointers through fn.
func (a *Analysis) Of(fn *ssa.Function) *Flow {
	if a.flows == nil {
		a.flows, a.callees = map[*ssa.Function]*Flow{}, map[*ssa.Function]*Flow{}
	}
	if f := a.flows[fn]; f != nil {
		return f
	}
	f := newFlow(a, fn)
	a.flows[fn] = f
	f.solve()
	for again := a.recursive; again; {
		again = false
		for i := 0; i < len(a.unsettled); i++ {
			again = a.unsettled[i].summarize() || again
		}
		again = f.solve() || again
	}
	a.unsettled, a.recursive = nil, false
	return f
}

// Effect returns what instr may do to memory that another goroutine can reach by then.
func (f *Flow) Effect(instr ssa.Instruction) Effect {
	act := f.actions[instr]
	e := act.Effect
	if !f.shared(&act.reads, instr) {
		e.Reads = 0
	}
	if !f.shared(&act.writes, instr) {
		e.Writes = 0
	}
	return e
}

// Conflict reports whether it matters to any local memory that first runs before
// second. What the function allocates later than first is not there for first to use.
func (f *Flow) Conflict(first, second ssa.Instruction) bool {
	a, b := f.actions[first], f.actions[second]
	overlap := func(s, t *intsets.Sparse) bool {
		return slices.ContainsFunc(s.AppendTo(nil), func(o int) bool {
			return o >= f.locals && t.Has(o) && (f.sites[o] == first || leadsTo(f.sites[o], first))
		})
	}
	return overlap(&a.writes, &b.writes) || overlap(&a.writes, &b.reads) || overlap(&a.reads, &b.writes)
}

// Mutates reports whether the instructions write to memory that they do not allocate.
func (f *Flow) Mutates(instrs []ssa.Instruction) bool {
	return slices.ContainsFunc(instrs, func(instr ssa.Instruction) bool {
		return slices.ContainsFunc(f.actions[instr].writes.AppendTo(nil), func(o int) bool { return !slices.Contains(instrs, f.sites[o]) })
	})
}

func (f *Flow) shared(objects *intsets.Sparse, at ssa.Instruction) bool {
	return slices.ContainsFunc(objects.AppendTo(nil), func(o int) bool {
		return o < f.locals || slices.ContainsFunc(f.publishers(o), func(by ssa.Instruction) bool {
			return by != at && leadsTo(by, at) || by == at && (f.sites[o] != at || leadsTo(at, at))
		})
	})
}

// publishers returns the instructions that may let other code reach the local object o.
func (f *Flow) publishers(o int) []ssa.Instruction {
	if f.published == nil {
		f.published = map[int][]ssa.Instruction{}
		outside := f.reach(f.outside())
		for instr := range f.instructions {
			for _, s := range f.actions[instr].stores {
				if s.into.Intersects(outside) {
					for _, o := range f.reach(s.what).AppendTo(nil) {
						f.published[o] = append(f.published[o], instr)
					}
				}
			}
		}
	}
	return f.published[o]
}

// Outlives returns an instruction by which the memory that v allocates may be
// used after the function returns, or by another goroutine. It is nil if there is none.
func (f *Flow) Outlives(v ssa.Value) ssa.Instruction {
	for _, o := range f.pointees(v).AppendTo(nil) {
		if by := f.publishers(o); len(by) > 0 {
			return by[len(by)-1]
		}
		for instr := range f.instructions {
			if ret, ok := instr.(*ssa.Return); ok && f.reach(f.union(ret.Results)).Has(o) {
				return ret
			}
		}
	}
	return nil
}

// leadsTo reports whether to can run after from.
func leadsTo(from, to ssa.Instruction) bool {
	if b := from.Block(); b == to.Block() && slices.Index(b.Instrs, from) < slices.Index(b.Instrs, to) {
		return true
	}
	seen := map[*ssa.BasicBlock]bool{}
	for work := slices.Clone(from.Block().Succs); len(work) > 0; work = work[1:] {
		if b := work[0]; !seen[b] {
			seen[b] = true
			work = append(work, b.Succs...)
		}
	}
	return seen[to.Block()]
}
