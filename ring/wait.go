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
	probeEvery = 512

	// After so many polls, about 80 µs, a waiter sleeps even though they pay. One
	// that never slept would be preempted, and then wait behind every goroutine
	// that can run. One that is woken goes before them.
	maxAwake = 512

	// armedSpins is how often a waiter polls for a store that it may have missed.
	armedSpins = 3

	// recheckAfter is far longer than a core can hold back a store.
	recheckAfter = time.Millisecond
)

// Values of alarm.alert.
const (
	calm  = 0 // notify does nothing
	armed = 8 // notify must wake a sleeper
)

// An alarm is how the goroutines at one end of a queue ask the other end for a
// wake-up. Its alert is written only around a sleep, so that the other end can
// check it at every call for free.
//
// A waiter arms it and then looks at the queue once more. Where items are
// published without a fence, the other end may just have seen calm while its item
// is still in its store buffer, invisible to that last look. A few more polls
// close the gap in practice, and so that nobody can sleep for ever, a timer looks
// again once the buffer has drained. That is seldom needed:
//
//   - If the other end claims its place with a compare-and-swap, only when ready
//     sees a claim.
//   - Otherwise only when the alert was calm. Each notify counts it down by one,
//     which is a fence, so in a queue that sleeps often it never is.
type alarm struct {
	parallel bool        // the other end can run during a spin
	claims   bool        // ready sees every call that may have seen calm
	ready    func() bool // whether a waiter might succeed; any goroutine may call it
	ring     func()      // wakes a sleeper
	looks    uint32      // in each poll: a tiny queue has no lines to leave the other end

	_     cacheline.Pad
	alert atomic.Int32 // read by every call at the other end
	timer atomic.Pointer[time.Timer]
	_     cacheline.Pad

	// Waiters that race may lose each other's updates of these.
	spins   atomic.Uint32 // polls before a sleep
	skipped atomic.Uint32 // waits since the last poll
	awake   atomic.Uint32 // polls since the last sleep
}

// How the other end of an alarm takes its place.
const (
	byClaim = true
	byStore = false
)

func (a *alarm) init(claims bool, capacity int, ready func() bool, ring func()) {
	a.spins.Store(maxSpins)
	a.looks = uint32(max(spinPause/capacity, 1))
	a.parallel, a.claims, a.ready, a.ring = runtime.GOMAXPROCS(0) > 1, claims, ready, ring
}

// notify wakes a sleeper, if there is one. Call it after each change that could
// let one proceed.
func (a *alarm) notify() {
	if a.alert.Load() != calm {
		a.wake()
	}
}

//go:noinline
func (a *alarm) wake() {
	if !a.disarm() {
		return
	}
	// A timer that fired would take the woken goroutine's place at the front of
	// the scheduler's queue.
	if a.timer.Load() != nil {
		a.setTimer(nil)
	}
	a.ring()
}

// disarm reports whether the alarm was armed.
func (a *alarm) disarm() bool {
	for {
		alert, next := a.alert.Load(), int32(calm)
		if !a.claims && !publish.Fenced {
			next = alert - 1
		}
		if alert == calm || a.alert.CompareAndSwap(alert, next) {
			return alert == armed
		}
	}
}

func (a *alarm) arm() (wasCalm bool) { return a.alert.Swap(armed) == calm }

// mayHaveMissed reports whether a look that failed after arm proves nothing.
func (a *alarm) mayHaveMissed(wasCalm bool) bool {
	return !publish.Fenced && (a.claims && a.ready() || !a.claims && wasCalm)
}

func (a *alarm) recheckLater() {
	a.setTimer(time.AfterFunc(recheckAfter, func() {
		if a.ready() && a.disarm() {
			a.ring()
		}
	}))
}

func (a *alarm) setTimer(t *time.Timer) {
	if old := a.timer.Swap(t); old != nil {
		old.Stop()
	}
}

// spin polls done for a while: longer next time if that worked, shorter if not.
// If it reports false, the caller is taken to sleep.
func (a *alarm) spin(done func() bool) bool {
	spins, awake := a.spins.Load(), a.awake.Load()
	n := spins
	if n == 0 {
		skipped := a.skipped.Load() + 1
		if publish.Uint32(&a.skipped, skipped); skipped%probeEvery != 0 {
			return false
		}
		n = maxSpins
	}
	if !a.parallel || awake >= maxAwake {
		publish.Uint32(&a.awake, 0)
		return false
	}
	gap := int(spinPause / a.looks)
	for i := range n * a.looks {
		if pause(gap); done() {
			publish.Uint32(&a.spins, maxSpins)
			publish.Uint32(&a.awake, awake+i/a.looks+1)
			return true
		}
	}
	publish.Uint32(&a.spins, spins/2)
	publish.Uint32(&a.awake, 0)
	return false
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
