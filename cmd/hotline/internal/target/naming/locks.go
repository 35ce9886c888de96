package naming

import (
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// lockEffect says what a function does to the mutex that is its receiver:
// +1 if it takes it exclusively, -1 if it releases it.
func lockEffect(function string) int {
	switch evidence.OperationOf.Get(function) {
	case evidence.Operation{Verb: evidence.VerbLock}:
		return +1
	case evidence.Operation{Verb: evidence.VerbUnlock}:
		return -1
	}
	return 0
}

// trackLocks notes a lock taken or released by in, which is a call or the
// atomic operation of an inlined one. A deferred unlock is neither, so its lock
// is rightly held until the function returns.
func (f *flow) trackLocks(s *state, in *isa.Inst) {
	var effect int
	var lock *value
	switch program := f.n.program; {
	case in.Op == isa.Call:
		effect, lock = lockEffect(program.Callee(in)), s.regs[program.Arch.Args[0]]
	case in.Access == evidence.Atomic:
		for _, frame := range program.Frames(in.PC) {
			if frame.Inlined && effect == 0 {
				effect, lock = lockEffect(frame.Function), s.address(in.Mem)
			}
		}
	}
	switch {
	case effect == 0 || strings.HasPrefix(f.fn.Name, "sync."): // one lock built from another
	case effect > 0 && s.lent:
		s.lent = false
	case effect > 0:
		// An architecture may offer a choice of instructions for one operation.
		if lock == nil || !slices.ContainsFunc(s.held, func(v *value) bool { return equal(v, lock) }) {
			s.held = append(s.held, lock)
		}
	case len(s.held) > 0:
		i := slices.IndexFunc(s.held, func(v *value) bool { return equal(v, lock) })
		if i < 0 {
			i = len(s.held) - 1
		}
		s.held = slices.Delete(s.held, i, i+1)
	default:
		s.lent = !slices.ContainsFunc(f.n.program.Frames(in.PC), func(f evidence.Frame) bool { return evidence.WrapperVerb(f) != "" })
	}
}

// Lends reports whether the function at pc has released its caller's mutex for a
// while, as sync.Cond.Wait does.
func (n *Namer) Lends(pc uint64) bool {
	fn := n.program.Func(pc)
	return fn != nil && (evidence.OperationOf.Get(fn.Name).Verb == evidence.VerbWait || n.takesLocks(fn) && n.point(pc).state.lent && n.locksAgain(fn))
}

// locksAgain reports whether a function returns with its caller's mutex held again.
// One that only unlocks, as a deferred call does, has ended the hold and not lent it.
func (n *Namer) locksAgain(fn *code.Func) bool {
	return slices.ContainsFunc(n.flow(fn).blocks, func(b *block) bool {
		return b.in != nil && b.in.lent && !b.out.lent || b.out != nil && slices.ContainsFunc(fn.Insts()[b.start:b.end], func(in isa.Inst) bool { return lockEffect(n.program.Callee(&in)) > 0 })
	})
}

// A Held is a lock that some function in a stack holds.
type Held struct {
	Frame int           // the function's position in the stack
	Path  evidence.Path // empty if the lock could not be named
}

// Held returns the exclusive locks that a stack's functions have taken and not
// released, innermost first. It does not see a lock taken through an interface,
// or by a function that has returned.
func (n *Namer) Held(stack []uint64) []Held {
	var held []Held
	lent := false
	for i, pc := range stack {
		fn := n.program.Func(pc)
		lent = lent || n.Lends(pc)
		if fn == nil || !n.takesLocks(fn) {
			continue
		}
		for _, lock := range slices.Backward(n.point(pc).state.held) {
			if !lent {
				held = append(held, Held{i, n.path(n.climb(lock, stack[i:]), nil)})
			}
			lent = false
		}
	}
	return held
}
