package exectrace

import (
	"strings"

	"golang.org/x/exp/trace"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// maxStacks is the number of stacks that are kept whole. Later ones keep
	// their innermost frames, of which a program has only so many.
	maxStacks   = 20_000
	shortFrames = 6
)

// A stack is a call stack, with what it says about its goroutine.
type stack struct {
	id     evidence.StackID // in stackTable.symbols; -1 for noStack
	reason string           // why a goroutine would sleep here
	system bool             // it is one of the runtime's own goroutines
	timer  evidence.TimerCall
}

var noStack = stack{id: -1}

// A stackTable gives equal stacks one identity across a trace's generations.
type stackTable struct {
	symbols evidence.Symbols
	all     []*stack
	current map[trace.Stack]*stack
}

// nextGeneration drops the handles that would keep the last generation alive.
func (t *stackTable) nextGeneration() { t.current = map[trace.Stack]*stack{} }

func (t *stackTable) get(handle trace.Stack) *stack {
	if handle == trace.NoStack {
		return &noStack
	}
	st := t.current[handle]
	if st == nil {
		st = t.intern(handle)
		t.current[handle] = st
	}
	return st
}

func (t *stackTable) intern(handle trace.Stack) *stack {
	var frames []evidence.Frame
	for f := range handle.Frames() {
		frames = append(frames, evidence.Frame{Function: evidence.StripTypeArguments(f.Func), File: f.File, Line: int(f.Line)})
	}
	if len(frames) == 0 {
		return &noStack
	}
	if len(t.all) >= maxStacks && len(frames) > shortFrames {
		frames = append(frames[:shortFrames-1], frames[len(frames)-1])
	}
	id := t.symbols.Intern(frames)
	if int(id) == len(t.all) {
		root := frames[len(frames)-1]
		t.all = append(t.all, &stack{
			id: id, reason: t.symbols.WaitReason(id), timer: timerCallIn(frames),
			system: root.Function != "runtime.main" && (root.ImportPath() == "runtime" || strings.HasPrefix(root.Function, "runtime/")),
		})
	}
	return t.all[id]
}

func timerCallIn(frames []evidence.Frame) evidence.TimerCall {
	for i, f := range frames {
		call, ok := evidence.TimerCallOf.Lookup(f.Function)
		if call == evidence.StartsTimer && i+1 < len(frames) && evidence.TraitOf.Get(frames[i+1].Function) == evidence.RunsBenchmark {
			return evidence.ResetsTimer // a new round
		} else if ok {
			return call
		}
	}
	return 0
}
