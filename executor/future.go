package executor

import (
	"context"
	"sync"
	"sync/atomic"
)

// A Future is the result of a task that [Go] has submitted. Any number of
// goroutines may wait for it.
type Future[T any] struct {
	state atomic.Int32
	e     *Executor
	lane  *lane

	// These belong to whoever moves state on from queued, until it is finished.
	ctx   context.Context
	task  func(context.Context) (T, error)
	value T
	err   error

	mu   sync.Mutex
	done chan struct{} // made only if somebody has to wait
}

// The states of a future.
const (
	queued = iota
	started
	finished
)

// Go submits task as [Executor.SubmitContext] does, and returns its future. The
// task is given ctx, and is skipped if ctx has ended when its turn comes.
//
// The future's error is the task's own, ctx's if it was skipped, a [*PanicError],
// or the reason why it could not be submitted.
func Go[T any](ctx context.Context, e *Executor, task func(context.Context) (T, error), hints ...Hint) *Future[T] {
	f := &Future[T]{e: e, ctx: ctx, task: task}
	if err := f.submit(hints); err != nil {
		f.err = err
		f.finish()
	}
	return f
}

func (f *Future[T]) submit(hints []Hint) (err error) {
	if f.task == nil {
		return errNilTask
	}
	if err := f.ctx.Err(); err != nil {
		return err
	}
	if f.lane, err = f.e.laneFor(hints); err != nil {
		return err
	}
	return f.e.enqueue(f.ctx, entry{func() { f.run(true) }, &f.state}, f.lane, nil, true)
}

// run runs the task, unless somebody else has. It is outermost unless Wait has
// called it from another task.
func (f *Future[T]) run(outermost bool) {
	if !f.state.CompareAndSwap(queued, started) {
		return
	}
	returned := false
	defer func() {
		if !returned {
			v := recover()
			if f.err = newPanicError(v); v == nil && outermost {
				f.e.callingWorker().excused = true // Goexit cannot be stopped
			}
		}
		f.finish()
	}()
	if f.err = f.ctx.Err(); f.err == nil {
		f.value, f.err = f.task(f.ctx)
	}
	returned = true
}

func (f *Future[T]) finish() {
	f.ctx, f.task = nil, nil
	f.mu.Lock()
	f.state.Store(finished)
	if f.done != nil {
		close(f.done)
	}
	f.mu.Unlock()
}

// Done returns a channel that is closed once the result is there. A task
// should call Wait instead: on the channel it holds a worker that the other may need.
func (f *Future[T]) Done() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.done == nil {
		if f.done = make(chan struct{}); f.state.Load() == finished {
			close(f.done)
		}
	}
	return f.done
}

// Wait returns the result, or ctx's error if ctx ends before there is one. The
// task carries on in that case, and Wait may be called again.
//
// When a task waits for one of the same executor that has not started, it runs
// that one itself, so tasks that split their work cannot use up the workers.
// It does not if the other has a key, or is for other cores. Once it has begun,
// Wait outlasts ctx, and a [runtime.Goexit] ends both tasks.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	if f.state.Load() == queued && ctx.Err() == nil {
		f.help()
	}
	if f.state.Load() != finished {
		if cancel := ctx.Done(); cancel == nil {
			<-f.Done()
		} else {
			select {
			case <-f.Done():
			case <-cancel:
			}
		}
	}
	if f.state.Load() != finished {
		var zero T
		return zero, ctx.Err()
	}
	return f.value, f.err
}

// help runs the task if the caller is a worker that may.
func (f *Future[T]) help() {
	w := f.e.callingWorker()
	switch {
	case w == nil || f.lane.keyed:
	case f.lane.node != anyNode:
		w.runOnNode(f.lane.node, func() { f.run(false) })
	case w.seat.plan.runs[f.lane.class][w.seat.site.group]:
		f.run(false)
	}
}
