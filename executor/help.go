package executor

import (
	"context"
	"errors"
	"runtime"

	"github.com/hotline-go/hotline/internal/goroutine"
)

var errOwnKey = errors.New("executor: a task cannot wait for a later task with its own key, which starts only after it has ended")

// A runner is a goroutine that runs tasks: a worker's, or a stand-in, which runs
// one task in the place of a task that is waiting.
type runner struct {
	e       *Executor
	seat    *seat // others may read a worker's while it is asleep
	pinned  bool  // the kernel accepted seat.cpus
	excused bool  // a future has reported why this goroutine is ending

	key     keyID
	keyFrom *keyring // nil unless its task has a key

	waiter  *runner       // the one that it stands in for, unless that one can give up
	standIn chan struct{} // closed when its stand-ins have ended; nil if it has had none
}

// callingRunner returns the runner that is running the caller, or nil.
func (e *Executor) callingRunner() *runner {
	r, _ := e.goroutines.Load(goroutine.ID())
	return r
}

// A runnable is a future of any type.
type runnable interface{ run(outermost bool) }

// help sees to it that a queued task, which the runner's own is waiting for,
// starts without another worker. It returns once it has, or ctx has ended.
func (r *runner) help(ctx context.Context, p *promise, f runnable) error {
	l, canEnd := p.lane, ctx.Done() != nil
	if !l.keyed && !canEnd {
		r.runFor(l, func() { f.run(false) })
		return nil
	}
	id := keyID{p.key, l.node}
	if l.keyed && r.holds(id) {
		return errOwnKey
	}
	for p.state.Load() == queued && ctx.Err() == nil {
		// One stand-in at a time, or each wait that timed out could leave one running.
		if canEnd && r.standIn != nil && !p.await(ctx, r.standIn) {
			break
		}
		s := &runner{e: r.e, seat: r.seat}
		if !l.keyed {
			r.start(s, func() { s.runFor(l, func() { f.run(true) }) })
			break
		}
		j, freed := l.owner.keys.takeByKey(l, p.key)
		if !l.isEmpty() {
			r.e.announce(l, 0)
		}
		switch {
		case freed != nil:
			p.await(ctx, freed)
		case j.task == nil:
			runtime.Gosched() // a submitter has taken an earlier place, and has yet to fill it
		default:
			if s.key, s.keyFrom = id, &l.owner.keys; !canEnd {
				s.waiter = &runner{key: r.key, keyFrom: r.keyFrom, waiter: r.waiter}
			}
			r.start(s, func() { s.runFor(l, j.task) })
		}
	}
	return nil
}

// helpMeanwhile is help for a runner that goes on to wait in its own way.
func (r *runner) helpMeanwhile(p *promise, f runnable) {
	s, earlier := &runner{e: r.e, seat: r.seat}, r.standIn
	r.start(s, func() {
		switch {
		case earlier != nil && !p.await(background, earlier):
		case p.lane.keyed:
			_ = s.help(background, p, f) // it cannot fail, since s holds no key
		default:
			s.runFor(p.lane, func() { f.run(true) })
		}
	})
}

// start runs task on the stand-in s.
func (r *runner) start(s *runner, task func()) {
	earlier, ended := r.standIn, make(chan struct{})
	r.standIn = ended
	go func() {
		id := goroutine.ID()
		s.e.goroutines.Store(id, s)
		defer func() {
			s.awaitStandIns()
			s.e.goroutines.Delete(id)
			if earlier != nil {
				<-earlier
			}
			close(ended)
		}()
		s.guard(task)
	}()
}

// awaitStandIns waits for the tasks that went on after their waiter gave up.
func (r *runner) awaitStandIns() {
	if r.standIn != nil {
		<-r.standIn
		r.standIn = nil
	}
}

// guard calls a stand-in's task, and reports it if it does not return.
func (r *runner) guard(task func()) {
	var failure *PanicError
	returned, reported := false, false
	defer func() {
		if failure != nil && !reported { // the handler has failed as well
			r.e.keepPanic(failure)
			r.e.keepPanic(newPanicError(recover()))
		}
	}()
	defer func() {
		if r.releaseKey(); !returned && !r.excused {
			failure = newPanicError(recover())
			r.e.reportPanic(failure)
			reported = true
		}
	}()
	task()
	returned = true
}
