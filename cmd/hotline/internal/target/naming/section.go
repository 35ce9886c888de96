package naming

import (
	"reflect"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

const (
	// maxClimb is how many callers a lock is followed into when the function that
	// takes it returns with it held, as a wrapper does.
	maxClimb = 6
	// maxDescent is how deep in calls the release of a lock is looked for.
	maxDescent = 3
)

// A Section is the code that runs once a wait for a lock of any shape is over,
// up to where the lock is released.
type Section struct {
	// Released says that the release was found.
	Released bool
	// Insts holds, for each function, which of its instructions are in the section.
	Insts map[*code.Func][]bool
}

// A Release describes the operations that end a section.
type Release struct {
	Shape evidence.Shape
	Verbs []string
	// Path, if it names anything, is what they must operate on.
	Path evidence.Path
}

// Section returns the code that follows the operation at the top of a stack.
func (n *Namer) Section(stack []uint64, r Release) Section {
	s := Section{Insts: map[*code.Func][]bool{}}
	search := &releaseSearch{n, r, map[*code.Func]bool{}}
	for i := 0; i < min(len(stack), maxClimb); i++ {
		fn := n.program.Func(stack[i])
		if fn == nil {
			break
		}
		inside, returns := make([]bool, len(fn.Insts())), false
		for todo := successors(n.program, fn, fn.Index(stack[i]+1)-1); len(todo) > 0; {
			j := todo[len(todo)-1]
			if todo = todo[:len(todo)-1]; inside[j] {
				continue
			}
			if search.releases(fn, j, stack[i+1:], maxDescent) {
				s.Released = true
				continue
			}
			inside[j], returns = true, returns || fn.Insts()[j].Op == isa.Return
			todo = append(todo, successors(n.program, fn, j)...)
		}
		// A closure that receives from a channel and was made before the send is a
		// worker. One that is made after it gives the place back.
		from := 0
		if r.Shape == evidence.ShapeChannel {
			from = fn.Index(stack[i] + 1)
		}
		closure := search.closureIn(fn, from, stack[i+1:], maxDescent)
		deferred := closure != nil
		s.Insts[fn], s.Released = inside, s.Released || deferred
		if deferred && r.Shape == evidence.ShapeChannel {
			s.Insts[closure] = slices.Repeat([]bool{true}, len(closure.Insts())) // it may be a goroutine of its own
		}
		// A function may give a pool's place back when it fails, and hand it on when it does not.
		if !returns || deferred || s.Released && r.Shape == evidence.ShapeMutex {
			break
		}
	}
	return s
}

func successors(program *code.Program, fn *code.Func, i int) (next []int) {
	in := &fn.Insts()[i]
	if in.Op != isa.Jump && in.Op != isa.Return && !program.NeverReturns(in) && i+1 < len(fn.Insts()) {
		next = append(next, i+1)
	}
	if (in.Op == isa.Jump || in.Op == isa.Branch) && fn.Entry < in.Target && in.Target < fn.End {
		if j := fn.Index(in.Target); j < len(fn.Insts()) {
			next = append(next, j)
		}
	}
	return next
}

type releaseSearch struct {
	n *Namer
	Release
	known map[*code.Func]bool // whether each callee releases
}

// releases reports whether instruction i is the release, or a call that leads to it.
func (s *releaseSearch) releases(fn *code.Func, i int, callers []uint64, depth int) bool {
	in := &fn.Insts()[i]
	if in.Op != isa.Call && in.Op != isa.Branch && in.Access != evidence.Atomic {
		return false
	}
	stack := append([]uint64{in.PC}, callers...)
	for _, frame := range s.n.program.Frames(in.PC) {
		op, ok := evidence.OperationOf.Lookup(frame.Function)
		switch {
		case !frame.Inlined:
		case ok && in.Op != isa.Branch:
			return s.matches(op, stack)
		case s.Shape == evidence.ShapeMutex && evidence.WrapperVerb(frame) == evidence.VerbUnlock:
			return true // even if it goes on to skip the Unlock, as a mutex that can be disabled does
		}
	}
	callee := s.n.program.Func(in.Target)
	if in.Op != isa.Call || callee == nil {
		return false
	}
	if op, ok := evidence.OperationOf.Lookup(callee.Name); ok {
		return s.matches(op, stack)
	}
	return s.within(callee, stack, depth-1)
}

func (s *releaseSearch) matches(op evidence.Operation, stack []uint64) bool {
	if op.Shape != s.Shape || !slices.Contains(s.Verbs, op.Verb) {
		return false
	}
	want := s.Path.Tail()
	if len(want) == 0 {
		return true
	}
	got := s.n.Operand(stack, op.Argument).Tail()
	if len(got) == 0 {
		// An Unlock without a name is most likely this one. A channel operation is not.
		return s.Shape == evidence.ShapeMutex
	}
	return got[0].Owner == want[0].Owner && got[0].Name == want[0].Name
}

// within reports whether a function that is called from callers has the release in it.
func (s *releaseSearch) within(fn *code.Func, callers []uint64, depth int) bool {
	found, known := s.known[fn]
	if importPath, _ := evidence.SplitSymbol(fn.Name); known || depth < 0 || importPath == "runtime" {
		return found
	}
	s.known[fn] = false
	// A function that takes a mutex and releases it has not released the caller's.
	for i := 0; i < len(fn.Insts()) && !found && (s.Shape != evidence.ShapeMutex || !s.n.locksItself(fn)); i++ {
		found = s.releases(fn, i, callers, depth)
	}
	found = found || s.Shape == evidence.ShapeChannel && s.closureIn(fn, 0, callers, depth-1) != nil
	s.known[fn] = found
	return found
}

// closureIn returns a closure that a function makes from instruction from on and
// that has the release in it, as that of a defer statement may. It may return nil.
func (s *releaseSearch) closureIn(fn *code.Func, from int, callers []uint64, depth int) *code.Func {
	insts := fn.Insts()
	for i := from; i+1 < len(insts); i++ {
		if insts[i].Op != isa.Addr || insts[i].Mem.Base == s.n.program.Arch.SP {
			continue
		}
		if v := s.n.point(insts[i].PC).state.address(insts[i].Mem); v != nil && v.region == image {
			if closure := s.n.program.Func(uint64(v.offset)); closure != nil && closure.Entry == uint64(v.offset) && s.within(closure, callers, depth) {
				return closure
			}
		}
	}
	return nil
}

// locksItself reports whether a function takes a mutex.
func (n *Namer) locksItself(fn *code.Func) bool {
	return n.takesLocks(fn) && slices.ContainsFunc(n.flow(fn).blocks, func(b *block) bool { return b.out != nil && len(b.out.held) > 0 })
}

// Receives reports whether a function, or one that it calls, may receive from a
// channel with elements of this size.
func (n *Namer) Receives(fn *code.Func, elemSize int) bool {
	direct := func(fn *code.Func) bool {
		return slices.ContainsFunc(fn.Insts(), func(in isa.Inst) bool {
			switch evidence.OperationOf.Get(n.program.Callee(&in)).Verb {
			case evidence.VerbReceive:
				t := n.declaredType(n.point(in.PC).state.regs[n.program.Arch.Args[0]])
				return t == nil || t.Kind != reflect.Chan || t.Elem().Size == int64(elemSize)
			case evidence.VerbSelect:
				return true
			}
			return false
		})
	}
	receives, ok := n.receivers[reception{fn, elemSize}]
	if !ok {
		receives = direct(fn) || slices.ContainsFunc(fn.Insts(), func(in isa.Inst) bool {
			callee := n.program.Func(in.Target)
			return in.Op == isa.Call && callee != nil && !evidence.IsPrimitive(evidence.Frame{Function: callee.Name}.ImportPath()) && direct(callee)
		})
		n.receivers[reception{fn, elemSize}] = receives
	}
	return receives
}

type reception struct {
	fn       *code.Func
	elemSize int
}
