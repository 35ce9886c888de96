package ring

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/publish"
)

const (
	// A waiter polls up to maxSpins times before it sleeps, pausing between
	// polls so that the other end can keep its cache lines. Once polling has
	// stopped paying, it is tried again only at every probeEvery-th wait.
	maxSpins   = 32
	spinPause  = 4
	probeEvery = 256

	// armedSpins is how often a waiter polls for a store that it may have missed.
	armedSpins = 3

	// recheckAfter is far longer than a core can hold back a store.
	recheckAfter = time.Millisecond
)

// Values of waitList.alert. Each notify counts one down to calm, and acts as a
// fence in doing so.
const (
	calm  = 0 // notify does nothing
	armed = 8 // notify must wake a sleeper
)

// States of waitList.watch.
const (
	watchIdle    = iota
	watchRunning // a recheck is due recheckAfter after the last arm, or later
	watchStale   // a recheck is due, but too soon for the last arm
)

// A waitList is where the goroutines at one end of a queue sleep. Its alert is
// written only around a sleep, so that the other end can check it at every call for free.
//
// One goroutine is woken at a time, and it wakes the next as it leaves. Whenever
// a goroutine sleeps, the list is armed, or a woken one is about to arm it.
type waitList struct {
	parallel bool          // the other end can run during a spin
	token    chan struct{} // holds at most one wake-up
	ready    func() bool   // whether a waiter might succeed; any goroutine may call it

	_     cacheline.Pad
	alert atomic.Int32 // read by every call at the other end
	_     cacheline.Pad

	waiters atomic.Int32 // goroutines past their first spin
	spins   atomic.Int32 // polls before a sleep, or minus the waits since the last poll
	watch   atomic.Int32 // state of the recheck timer
	_       cacheline.Pad
}

func (w *waitList) init(ready func() bool) {
	w.spins.Store(maxSpins)
	w.parallel = runtime.GOMAXPROCS(0) > 1
	w.token = make(chan struct{}, 1)
	w.ready = ready
}

// notify wakes a sleeper, if there is one. Call it after each change that could
// let one proceed.
func (w *waitList) notify() {
	if w.alert.Load() != calm {
		w.wake()
	}
}

//go:noinline
func (w *waitList) wake() {
	alert := w.alert.Load()
	for alert != calm && !w.alert.CompareAndSwap(alert, alert-1) {
		alert = w.alert.Load()
	}
	if alert == armed {
		select {
		case w.token <- struct{}{}:
		default:
		}
	}
}

// until calls done until it returns true or ctx ends.
func (w *waitList) until(ctx context.Context, done func() bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if w.parallel && w.spin(done) {
		return nil
	}
	w.waiters.Add(1)
	defer w.leave()
	for {
		unsure := w.arm()
		if done() || unsure && w.parallel && poll(armedSpins, done) {
			return nil
		}
		if err := sleep(ctx, w.token); err != nil {
			return err
		}
		if done() {
			return nil
		}
	}
}

// spin polls done for a while: longer next time if that worked, shorter if not.
func (w *waitList) spin(done func() bool) bool {
	n := w.spins.Load()
	if n <= 0 {
		if w.spins.Add(-1) > -probeEvery {
			return false
		}
		n = maxSpins
	}
	if !poll(int(n), done) {
		w.spins.Store(max(w.spins.Load()/2, 0))
		return false
	}
	if w.spins.Load() != maxSpins {
		w.spins.Store(maxSpins)
	}
	return true
}

func poll(times int, done func() bool) bool {
	for range times {
		pause(spinPause)
		if done() {
			return true
		}
	}
	return false
}

func sleep(ctx context.Context, wake <-chan struct{}) error {
	cancel := ctx.Done()
	if cancel == nil {
		<-wake
		return nil
	}
	select {
	case <-wake:
		return nil
	case <-cancel:
		return ctx.Err()
	}
}

// leave passes the turn on, since one wake-up may stand for many items.
func (w *waitList) leave() {
	if w.waiters.Add(-1) > 0 {
		w.arm()
		if w.ready() {
			w.wake()
		}
	}
}

// arm asks the other end for a wake-up. The caller must then look at the queue
// once more.
//
// Where items are published without a fence, the other end may just have seen calm while its
// item is still in its store buffer, invisible to that last look. Then arm
// reports true, and a few more polls close the gap in practice. So that nobody
// can sleep for ever, a timer also looks again once the buffer has drained.
// A queue that sleeps often is never calm, and pays for neither.
func (w *waitList) arm() (unsure bool) {
	unsure = w.alert.Swap(armed) == calm && !publish.Fenced
	if unsure && w.watch.Swap(watchStale) == watchIdle {
		w.scheduleRecheck()
	}
	return unsure
}

func (w *waitList) scheduleRecheck() {
	w.watch.Store(watchRunning)
	time.AfterFunc(recheckAfter, w.recheck)
}

func (w *waitList) recheck() {
	if w.ready() {
		w.notify()
	}
	if !w.watch.CompareAndSwap(watchRunning, watchIdle) {
		w.scheduleRecheck()
	}
}
