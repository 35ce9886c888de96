package collect

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
)

// Past maxStacks new stacks are cut a few calls beyond the runtime, and past twice
// that to one address, of which a program has only so many. A deep stack loses
// its middle, and keeps the root that says which goroutine it is.
const (
	maxStacks   = 40_000
	cutStackLen = 4
	maxStackLen = 64
	rootLen     = 8
)

// A stack is a list of addresses in Go code, in the form that naming takes.
type stack struct {
	// top holds the frames that are not Go code and lie above pcs, innermost first.
	top   []string
	pcs   []uint64
	order int // of first appearance

	own bool // it runs the program's code, not only the runtime's
	// examine says that its accesses are the program's doing. Those of the
	// allocator and the scheduler have causes of their own.
	examine bool
	// entry is the address in the innermost function that is not a primitive.
	entry uint64

	// spins says that it is in a loop that only polls one word, with the load at pcs[0].
	spins bool

	spent   tally
	located time.Duration // the part of spent whose address was known
	atStore time.Duration // the part of spent at a store
	probed  int64         // hits of breakpoints that stand in for the rest
}

type stackTable struct {
	program *code.Program
	byKey   map[string]*stack
	key     []byte // scratch
	cut     bool   // some stack was cut short because the table was full
}

// intern returns the stack with these addresses, below the frames named top. It
// may change pcs.
func (t *stackTable) intern(pcs []uint64, top ...string) *stack {
	// Outside Go code, addresses differ from run to run and name nothing.
	if pcs = slices.DeleteFunc(pcs, func(pc uint64) bool { return t.program.Func(pc) == nil }); len(pcs) == 0 {
		pcs = append(pcs, 0)
	}
	if len(pcs) > maxStackLen {
		pcs = slices.Delete(pcs, maxStackLen-rootLen, len(pcs)-rootLen)
	}

	s := t.find(pcs, top)
	if s == nil && len(t.byKey) >= maxStacks {
		end := min(len(pcs), 1+max(0, slices.IndexFunc(pcs, t.isOwn))+cutStackLen)
		pcs, t.cut = pcs[:end], true
		s = t.find(pcs, top)
	}
	if s == nil && len(t.byKey) >= 2*maxStacks {
		pcs = pcs[:1]
		s = t.find(pcs, top)
	}
	if s == nil {
		s = t.newStack(slices.Clone(pcs), slices.Clone(top))
		t.byKey[string(t.key)] = s
	}
	return s
}

func (t *stackTable) find(pcs []uint64, top []string) *stack {
	t.key = append(t.key[:0], byte(len(top)))
	for _, name := range top {
		t.key = append(append(t.key, name...), 0)
	}
	for _, pc := range pcs {
		t.key = binary.AppendUvarint(t.key, pc)
	}
	return t.byKey[string(t.key)]
}

// isOwn reports whether an address lies outside the runtime and its primitives.
func (t *stackTable) isOwn(pc uint64) bool {
	fn := t.program.Func(pc)
	return fn != nil && !evidence.IsPrimitive(evidence.Frame{Function: fn.Name}.ImportPath())
}

func (t *stackTable) newStack(pcs []uint64, top []string) *stack {
	s := &stack{top: top, pcs: pcs, order: len(t.byKey), examine: len(top) == 0}
	for _, pc := range pcs {
		fn := t.program.Func(pc)
		if fn == nil {
			continue
		}
		importPath, _ := evidence.SplitSymbol(fn.Name)
		if !evidence.IsPrimitive(importPath) {
			s.own, s.entry = true, pc
			break
		}
		if evidence.HousekeepingOf.Get(fn.Name) != 0 {
			s.examine = false
		}
	}
	s.examine = s.examine && s.own
	return s
}

// frames expands a stack's inlined calls.
func (t *stackTable) frames(s *stack) []evidence.Frame {
	var frames []evidence.Frame
	for _, name := range s.top {
		frames = append(frames, evidence.Frame{Function: name})
	}
	for _, pc := range s.pcs {
		frames = append(frames, t.program.Frames(pc)...)
	}
	return frames
}
