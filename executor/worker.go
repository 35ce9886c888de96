package executor

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/corespeed"
	"github.com/hotline-go/hotline/internal/goroutine"
)

const (
	// A worker that has run out of tasks polls up to maxPolls times before it
	// sleeps. Once that has stopped paying, it is tried again only at every
	// probeEvery-th search.
	maxPolls   = 16
	probeEvery = 512

	// The pause before a poll, in steps of corespeed.Work, is under a microsecond.
	// A worker that has just caught up with a stream of tasks first waits longer:
	// close on the submitter's heels, it would take each cache line while the
	// submitter was still filling it.
	shortPause   = 400
	streamPause  = 5000
	streamLength = 16

	// A busy worker that is pinned checks that it still is after so many tasks.
	checkPinEvery = 1024
)

// A worker runs tasks, on one goroutine at a time: it gets a new one when a
// task ends the old.
type worker struct {
	_        cacheline.Pad
	nextSeat atomic.Pointer[seat]
	alarm    chan bool // one value for each sleep: false to end the worker

	// Guarded by e.mu.
	site  *site
	spare bool
	bed   int // its index in e.asleep, or -1

	keys keyring

	// The worker's own.
	runner
	feeds     []feed    // one for each of seat.lanes
	polls     int       // before a sleep, or minus the searches since the last poll
	pinnedAt  time.Time // when the kernel was last asked to pin it
	dismissed bool
	_         cacheline.Pad
}

func newWorker(e *Executor, s *site) *worker {
	return &worker{runner: runner{e: e}, alarm: make(chan bool, 1), site: s, bed: -1, polls: maxPolls}
}

// run is a worker's goroutine. It starts by reporting what ended the one before.
// Recovering here, rather than around each task, costs the tasks nothing.
func (w *worker) run(failure *PanicError) {
	e, id := w.e, goroutine.ID()
	e.goroutines.Store(id, &w.runner)
	defer func() {
		e.goroutines.Delete(id)
		if w.dismissed {
			e.workerEnded()
			return
		}
		next := newPanicError(recover())
		w.releaseKey()
		if failure != nil { // the handler has failed as well
			e.keepPanic(failure)
			e.keepPanic(next)
		}
		if failure != nil || w.excused {
			next, w.excused = nil, false
		}
		go w.run(next)
	}()
	if failure != nil {
		e.reportPanic(failure)
		failure = nil
	}
	w.awaitStandIns()
	for !w.dismissed {
		w.takeSeat(w.nextSeat.Load())
		w.servePinned()
	}
}

// serve runs tasks until the worker is dismissed, or must be pinned anew.
func (w *worker) serve() {
	for n, searchedAt := 1, 0; ; n++ {
		if s := w.nextSeat.Load(); s != w.seat {
			// The same CPUs may have gone and come back, and the kernel freed the thread.
			if !s.cpus.IsEmpty() || !w.seat.cpus.IsEmpty() {
				return
			}
			w.takeSeat(s)
		}
		task, from := w.next()
		if task == nil {
			task, from = w.search(n-searchedAt >= streamLength)
			searchedAt = n
		}
		switch {
		case task == nil:
			if w.dismissed || w.hasStrayed() {
				return
			}
			continue
		case from.node == anyNode:
			task()
		default:
			w.runOnNode(from.node, task)
		}
		w.releaseKey()
		w.awaitStandIns()
		if n%checkPinEvery == 0 && w.hasStrayed() {
			return
		}
	}
}

// search waits for a task. It returns none if serve has something else to see to.
func (w *worker) search(streaming bool) (task func(), from *lane) {
	w.seat.count(oneSearching)
	defer w.stopSearching()
	task, from = w.poll(streaming)
	for task == nil {
		slept := w.sleep()
		if w.dismissed || w.nextSeat.Load() != w.seat || w.hasStrayed() {
			break
		}
		if task, from = w.next(); task == nil && !slept {
			runtime.Gosched() // a submitter has taken a place, and has yet to fill it
		}
	}
	return task, from
}

// poll looks for a task for a while: longer next time if that worked, shorter if not.
func (w *worker) poll(streaming bool) (task func(), from *lane) {
	polls := w.polls
	if polls <= 0 {
		if w.polls--; w.polls > -probeEvery {
			return nil, nil
		}
		polls, w.polls = maxPolls, 0
	}
	if !w.seat.plan.parallel {
		return nil, nil
	}
	defer w.e.polling.Add(-1)
	if int(w.e.polling.Add(1)) > 1+w.e.shards/4 {
		return nil, nil
	}
	if streaming {
		_ = corespeed.Work(streamPause)
	}
	for range polls {
		_ = corespeed.Work(shortPause)
		if task, from = w.next(); task != nil {
			w.polls = maxPolls
			return task, from
		}
	}
	w.polls /= 2
	return nil, nil
}
