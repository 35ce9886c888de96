package ring

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/cacheline"
)

const (
	// patience is how long a sleeper lets running goroutines overtake it.
	patience = 500 * time.Microsecond

	// In a queue of less than roomy items, overtaking saves too few sleeps to pay.
	roomy = 4

	// maxSpare is how many waiters a line keeps for reuse.
	maxSpare = 128
)

var epoch = time.Now()

// A line is where the goroutines at one end of a queue sleep, in order.
//
// At first, the one at the front is only woken to try again, and wakes the next
// as it leaves. Those that are running can overtake it, and so a busy queue moves
// many items for each sleep. Once a sleeper has run out of patience, it is served
// as a channel's is: whoever makes its call possible makes that call for it.
//
// Whenever a goroutine sleeps here, the alarm is armed, or somebody has yet to
// call leave: one that holds mu, or one that was woken to try again.
type line[T any] struct {
	alarm
	move     func(*T) bool // pushes or pops for a sleeper
	over     func() bool   // whether move can never succeed
	patience time.Duration

	// rung asks the holder of mu to look at the queue again. So the other end never
	// waits for mu, and move may set off this line's own alarm.
	rung        atomic.Bool
	mu          sync.Mutex
	front, back *waiter[T]
	spare       *waiter[T]
	spares      int
	_           cacheline.Pad
}

type waiter[T any] struct {
	item       T
	since      time.Duration
	wake       chan struct{} // gets one value each time that it is taken out of the line
	prev, next *waiter[T]
	inLine     bool
	served     bool
}

func (l *line[T]) init(claims bool, capacity int, ready, over func() bool, move func(*T) bool) {
	l.move, l.over = move, over
	if capacity >= roomy {
		l.patience = patience
	}
	l.alarm.init(claims, capacity, ready, func() {
		if l.rung.Store(true); l.rung.Load() && l.mu.TryLock() { // the load keeps TryLock's after the store
			l.leave()
		}
	})
}

// await waits until try succeeds or item has been moved instead, and reports which.
func (l *line[T]) await(ctx context.Context, item *T, try func() bool) (moved bool, err error) {
	if l.over() {
		return false, ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	if l.spin(try) {
		return false, nil
	}
	since := l.now()
	l.mu.Lock()
	w := l.newWaiter()
	w.item, w.since = *item, since
	for l.insert(w, l.back); ; l.insert(w, l.lastBefore(since)) {
		l.leave()
		if err = sleep(ctx, w.wake); err != nil && l.withdraw(w) {
			break
		}
		if moved = w.served; moved {
			*item = w.item
		}
		done := moved || try()
		if l.mu.Lock(); done {
			err = nil
			break
		}
		if l.over() {
			err = ErrClosed
		}
		if err != nil {
			break
		}
	}
	l.retire(w)
	if moved {
		l.unlock()
	} else {
		l.leave()
	}
	return moved, err
}

// withdraw takes w out of the line and returns with mu held, or else reports
// false once w has been woken.
func (l *line[T]) withdraw(w *waiter[T]) bool {
	if l.mu.Lock(); w.inLine {
		l.remove(w)
		return true
	}
	l.unlock()
	<-w.wake
	return false
}

// unlock unlocks mu, for a holder that owes the sleepers nothing.
func (l *line[T]) unlock() {
	if l.mu.Unlock(); l.rung.Load() && l.mu.TryLock() {
		l.leave()
	}
}

// leave sees to the sleepers, and unlocks mu.
func (l *line[T]) leave() {
	for {
		if l.rung.Load() {
			l.rung.Store(false)
		}
		w := l.dispatch()
		l.mu.Unlock()
		for w != nil {
			next := w.next
			w.wake <- struct{}{}
			w = next
		}
		if !l.rung.Load() || !l.mu.TryLock() {
			return
		}
	}
}

// dispatch serves the sleepers that are due, and then takes out one to try again
// or arms the alarm. It returns a list of those to wake.
func (l *line[T]) dispatch() (woken *waiter[T]) {
	end, wasCalm := &woken, false
	for looks := 0; l.front != nil; {
		if w := l.front; l.ready() {
			due := l.now()-w.since >= l.patience
			if w.served = due && l.move(&w.item); w.served || !due || l.over() {
				l.remove(w)
				if *end, end = w, &w.next; w.served {
					continue
				}
				break
			}
		}
		switch looks++; {
		case looks == 1:
			wasCalm = l.arm()
		case !l.mayHaveMissed(wasCalm):
			return woken
		case looks > armedSpins || !l.parallel:
			l.recheckLater()
			return woken
		default:
			pause(spinPause)
		}
	}
	return woken
}

func (l *line[T]) now() time.Duration {
	if l.patience == 0 {
		return 0
	}
	return time.Since(epoch)
}

// lastBefore returns the last waiter that came before a time, or nil.
func (l *line[T]) lastBefore(since time.Duration) (last *waiter[T]) {
	for w := l.front; w != nil && w.since < since; w = w.next {
		last = w
	}
	return last
}

// insert puts w after prev, or at the front if that is nil.
func (l *line[T]) insert(w, prev *waiter[T]) {
	w.prev, w.inLine = prev, true
	if prev == nil {
		w.next, l.front = l.front, w
	} else {
		w.next, prev.next = prev.next, w
	}
	if w.next == nil {
		l.back = w
	} else {
		w.next.prev = w
	}
}

func (l *line[T]) remove(w *waiter[T]) {
	if w.prev == nil {
		l.front = w.next
	} else {
		w.prev.next = w.next
	}
	if w.next == nil {
		l.back = w.prev
	} else {
		w.next.prev = w.prev
	}
	w.prev, w.next, w.inLine = nil, nil, false
}

func (l *line[T]) newWaiter() *waiter[T] {
	w := l.spare
	if w == nil {
		return &waiter[T]{wake: make(chan struct{}, 1)}
	}
	l.spare, l.spares = w.next, l.spares-1
	return w
}

func (l *line[T]) retire(w *waiter[T]) {
	if l.spares < maxSpare {
		var zero T
		w.item, w.next = zero, l.spare
		l.spare, l.spares = w, l.spares+1
	}
}

func (l *line[T]) pushBatch(ctx context.Context, items []T, tryPush func([]T) int) (n int, err error) {
	try := func() bool {
		pushed := tryPush(items[n:])
		n += pushed
		return pushed > 0
	}
	for n < len(items) && err == nil {
		if try() {
			continue
		}
		first, moved := items[n], false
		if moved, err = l.await(ctx, &first, try); moved {
			n++
		}
	}
	return n, err
}
