package ring

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
)

// everyone is a count that admits every waiter of a turnstile.
const everyone = math.MaxUint64

// A turnstile is where goroutines sleep until a count reaches their turn. Unlike
// a line it wakes only those whose turn has come. The zero value is ready.
type turnstile struct {
	first atomic.Uint64 // the earliest turn waited for; 0 if none

	mu      sync.Mutex
	tickets []ticket // by turn
}

type ticket struct {
	turn uint64
	wake chan struct{}
}

// wait sleeps until admit is called with at least turn, which is positive, or
// ctx ends. reached reports whether that call may have been made already.
func (t *turnstile) wait(ctx context.Context, turn uint64, reached func() bool) error {
	mine := ticket{turn, make(chan struct{})}
	t.mu.Lock()
	t.set(slices.Insert(t.tickets, t.search(turn), mine))
	t.mu.Unlock()

	var err error
	if !reached() {
		if err = sleep(ctx, mine.wake); err == nil {
			return nil
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.set(slices.DeleteFunc(t.tickets, func(k ticket) bool { return k == mine }))
	return err
}

// admit wakes the waiters whose turn is at most count.
func (t *turnstile) admit(count uint64) {
	if first := t.first.Load(); first == 0 || first > count {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	n := 0
	for ; n < len(t.tickets) && t.tickets[n].turn <= count; n++ {
		close(t.tickets[n].wake)
	}
	t.set(slices.Delete(t.tickets, 0, n))
}

func (t *turnstile) search(turn uint64) int {
	i, _ := slices.BinarySearchFunc(t.tickets, turn, func(k ticket, turn uint64) int { return cmp.Compare(k.turn, turn) })
	return i
}

func (t *turnstile) set(tickets []ticket) {
	t.tickets = tickets
	if len(tickets) == 0 {
		t.first.Store(0)
	} else {
		t.first.Store(tickets[0].turn)
	}
}
