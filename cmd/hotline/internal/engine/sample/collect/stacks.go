package collect

import (
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
)

// Past maxStacks new stacks are cut to their innermost calls, and past twice
// that to one address, of which a program has only so many.
const (
	maxStacks   = 40_000
	cutStackLen = 4
	maxStackLen = 64
)

// A stack is a list of addresses in Go code, in the form that naming takes.
type stack struct {
	pcs   []uint64
	order int // of first appearance

	own bool // it runs the program's code, not only the runtime's
	// examine says that its accesses are the program's doing. Those of the
	// allocator and the scheduler have causes of their own.
	examine bool
	// entry is the address in the innermost function that is not a primitive.
	entry uint64

	spent   tally
	located time.Duration // the part of spent whose address was known
	atStore time.Duration // the part of spent at a store
	probed  int64         // hits of breakpoints that stand in for the rest
}

type stackTable struct {
	program *code.Program
	byKey   map[string]*stack
	key     []byte // scratch
}

// intern returns the stack with these addresses. It may change pcs.
func (t *stackTable) intern(pcs []uint64) *stack {
	// Outside Go code, addresses differ from run to run and name nothing.
	if t.program.Func(pcs[0]) == nil {
		pcs[0] = 0
	}
	pcs = pcs[:1+len(slices.DeleteFunc(pcs[1:], func(pc uint64) bool { return t.program.Func(pc) == nil }))]
	pcs = pcs[:min(len(pcs), maxStackLen)]

	s := t.find(pcs)
	if s == nil && len(t.byKey) >= maxStacks {
		pcs = pcs[:min(len(pcs), cutStackLen)]
		s = t.find(pcs)
	}
	if s == nil && len(t.byKey) >= 2*maxStacks {
		pcs = pcs[:1]
		s = t.find(pcs)
	}
	if s == nil {
		s = t.newStack(slices.Clone(pcs))
		t.byKey[string(t.key)] = s
	}
	return s
}

func (t *stackTable) find(pcs []uint64) *stack {
	t.key = t.key[:0]
	for _, pc := range pcs {
		t.key = binary.AppendUvarint(t.key, pc)
	}
	return t.byKey[string(t.key)]
}

func (t *stackTable) newStack(pcs []uint64) *stack {
	s := &stack{pcs: pcs, order: len(t.byKey), examine: true}
	for _, pc := range pcs {
		fn := t.program.Func(pc)
		if fn == nil {
			continue
		}
		importPath, name := evidence.SplitSymbol(fn.Name)
		if !evidence.IsPrimitive(importPath) {
			s.own, s.entry = true, pc
			break
		}
		if importPath == "runtime" && isHousekeeping(name) {
			s.examine = false
		}
	}
	s.examine = s.examine && s.own
	return s
}

// isHousekeeping reports whether a function of the runtime leads into the
// allocator, the collector, the scheduler or its queues of sleepers.
func isHousekeeping(name string) bool {
	return slices.ContainsFunc([]string{"malloc", "systemstack", "mcall", "morestack", "gc", "wbBuf", "bulkBarrier", "sig", "sema", "acquireSudog", "releaseSudog"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// foreignFrame stands for code that has no Go symbol.
var foreignFrame = evidence.Frame{Function: "[C or system code]"}

// frames expands a stack's inlined calls.
func (t *stackTable) frames(s *stack) []evidence.Frame {
	var frames []evidence.Frame
	for _, pc := range s.pcs {
		if pc == 0 {
			frames = append(frames, foreignFrame)
		}
		frames = append(frames, t.program.Frames(pc)...)
	}
	return frames
}
