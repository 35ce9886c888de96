package executor

import (
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
)

// ErrGoexit is the Value of a [PanicError] for a task that called
// [runtime.Goexit], as a test's Fatal does.
var ErrGoexit = errors.New("runtime.Goexit was called")

// A PanicError says that a task did not return.
//
// For a task with a future, it is the future's error. For any other it goes to
// the function given to [WithPanicHandler]. Without one, it is logged at once
// through [slog.Default], and Close returns the first.
type PanicError struct {
	Value any    // what was passed to panic, or ErrGoexit
	Stack []byte // the task's stack at that moment
}

// newPanicError takes what recover has just returned in a function that did not finish.
func newPanicError(value any) *PanicError {
	if value == nil {
		value = ErrGoexit
	}
	return &PanicError{Value: value, Stack: debug.Stack()}
}

func (p *PanicError) Error() string { return fmt.Sprint("executor: a task panicked: ", p.Value) }

// Unwrap returns Value if it is an error.
func (p *PanicError) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}

func (e *Executor) reportPanic(p *PanicError) {
	if e.onPanic != nil {
		e.onPanic(p)
		return
	}
	e.keepPanic(p)
}

func (e *Executor) keepPanic(p *PanicError) {
	e.firstPanic.CompareAndSwap(nil, p)
	slog.Error("executor: a task panicked", "panic", p.Value, "stack", string(p.Stack))
}
