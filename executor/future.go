package executor

import (
	"context"
	"sync"
	"sync/atomic"
)

// A Future is the result of a task that [Go] has submitted. Any number of
// goroutines may wait for it.
type Future[T any] struct {
	promise

	// These belong to whoever moves state on from queued, until it is finished.
	ctx   context.Context
	task  func(context.Context) (T, error)
	value T
	err   error
}

// A promise is the part of a future that does not depend on its type.
type promise struct {
	state   atomic.Int32
	watched atomic.Bool // a task has called Done
	closed  atomic.Bool // done has been
	e       *Executor
	lane    *lane
	key     uint64

	running sync.WaitGroup                // for a wait that cannot end
	done    atomic.Pointer[chan struct{}] // made only for any other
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
	f := &Future[T]{promise: promise{e: e}, ctx: ctx, task: task}
	f.running.Add(1)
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
	if f.lane, f.key, err = f.e.laneFor(hints); err != nil {
		return err
	}
	return f.e.enqueue(f.ctx, entry{job{func() { f.run(true) }, f.key}, &f.state}, f.lane, nil, true)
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
				f.e.callingRunner().excused = true // Goexit cannot be stopped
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
	f.state.Store(finished)
	f.running.Done()
	f.closeDone()
}

// Done returns a channel that is closed once the result is there. A task that
// calls it is taken to wait, as in Wait with a context that can end.
func (f *Future[T]) Done() <-chan struct{} {
	if f.state.Load() == queued {
		if r := f.e.callingRunner(); r != nil && !f.watched.Swap(true) {
			r.helpMeanwhile(&f.promise, f)
		}
	}
	return f.whenDone()
}

func (p *promise) whenDone() <-chan struct{} {
	if p.done.Load() == nil {
		done := make(chan struct{})
		if p.done.CompareAndSwap(nil, &done); p.state.Load() == finished {
			p.closeDone()
		}
	}
	return *p.done.Load()
}

func (p *promise) closeDone() {
	if done := p.done.Load(); done != nil && !p.closed.Swap(true) {
		close(*done)
	}
}

// await waits for event, and reports false if the task or ctx ends first.
func (p *promise) await(ctx context.Context, event <-chan struct{}) bool {
	if event == nil && ctx.Done() == nil {
		p.running.Wait()
		return false
	}
	select {
	case <-event:
		return true
	case <-p.whenDone():
	case <-ctx.Done():
	}
	return false
}

// Wait returns the result, or ctx's error if ctx ends before there is one. The
// task carries on in that case, and Wait may be called again.
//
// When a task waits for one of the same executor that has not started, that one
// runs in its place, after any earlier ones of its key. So tasks that wait for
// each other cannot use up the workers. If ctx ends meanwhile, both tasks go on,
// and the worker takes no other until both have ended. A task that waits for a
// later one with its own key gets an error, since that one cannot start.
//
// Waiting is cheapest with a ctx that cannot end: a task without a key then runs
// on the waiter's goroutine, where a [runtime.Goexit] ends both.
func (f *Future[T]) Wait(ctx context.Context) (T, error) {
	var zero T
	if f.state.Load() == queued && ctx.Err() == nil {
		if r := f.e.callingRunner(); r != nil {
			if err := r.help(ctx, &f.promise, f); err != nil {
				return zero, err
			}
		}
	}
	if f.state.Load() != finished {
		f.await(ctx, nil)
	}
	if f.state.Load() != finished {
		return zero, ctx.Err()
	}
	return f.value, f.err
}
