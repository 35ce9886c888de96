package executor

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/ring"
)

// spillBlock is how many tasks a spill grows by.
const spillBlock = 512

// A queue is a bounded ring of tasks, and behind it a spill for what tasks
// submit when the ring is full or closed. To make them wait for room could leave
// no worker to make any. Tasks leave in the order in which they came.
type queue struct {
	_    cacheline.Pad
	ring *ring.MPMC[func()]

	// spilled counts the tasks in the spill. While there are any the ring takes
	// no new task, which would overtake them.
	spilled atomic.Int64

	mu      sync.Mutex
	spill   [][]entry     // oldest first; no block is empty
	emptied chan struct{} // closed when the spill empties; nil if nobody waits for that
	_       cacheline.Pad
}

// An entry is a task on its way into a queue, or in a spill.
type entry struct {
	task   func()
	future *atomic.Int32 // its future's state; nil if it has none
}

// isStale reports whether the task has been run by the one that waits for it.
func (e entry) isStale() bool { return e.future != nil && e.future.Load() != queued }

func newQueue(room int) *queue { return &queue{ring: ring.NewMPMC[func()](room)} }

// len, unlike a failed pop, sees every push that has taken its place. It reads
// the spill first because tasks move from there to the ring.
func (q *queue) len() int { return int(q.spilled.Load()) + q.ring.Len() }

func (q *queue) tryPush(task func()) bool { return q.spilled.Load() == 0 && q.ring.TryPush(task) }

// push waits for room in the ring.
func (q *queue) push(ctx context.Context, task func(), closing <-chan struct{}) error {
	if emptied := q.spillEmptied(); emptied != nil {
		select {
		case <-emptied:
		case <-closing:
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := q.ring.Push(ctx, task)
	if errors.Is(err, ring.ErrClosed) {
		return ErrClosed
	}
	return err
}

// pop returns the oldest task, or nil.
func (q *queue) pop() func() {
	task, ok := q.ring.TryPop()
	if !ok && q.spilled.Load() != 0 {
		return q.takeFromSpill()
	}
	return task
}

// addToSpill also drops the stale entries at the spill's end. Tasks that split
// their work and wait for it leave one for each part, and no worker may be free
// to pop them until all the work is done.
func (q *queue) addToSpill(e entry) {
	q.mu.Lock()
	defer q.mu.Unlock()
	var last []entry
	if n := len(q.spill); n > 0 {
		last, q.spill = q.spill[n-1], q.spill[:n-1]
	}
	added := int64(1)
	for n := len(last); n > 0 && last[n-1].isStale(); n = len(last) {
		last[n-1], last, added = entry{}, last[:n-1], added-1
		if blocks := len(q.spill); n == 1 && blocks > 0 {
			last, q.spill = q.spill[blocks-1], q.spill[:blocks-1]
		}
	}
	if len(last) >= spillBlock {
		q.spill, last = append(q.spill, last), make([]entry, 0, spillBlock)
	}
	q.spill = append(q.spill, append(last, e))
	q.spilled.Add(added)
}

// takeFromSpill returns the spill's oldest task, unless the ring holds an older
// one, and moves as many of the rest as fit into the ring.
func (q *queue) takeFromSpill() (task func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ring.Len() > 0 {
		return nil
	}
	var taken int64
	for ; len(q.spill) > 0; taken++ {
		oldest := &q.spill[0][0]
		if task == nil {
			task = oldest.task
		} else if !q.ring.TryPush(oldest.task) {
			break
		}
		if *oldest, q.spill[0] = (entry{}), q.spill[0][1:]; len(q.spill[0]) == 0 {
			q.spill[0], q.spill = nil, q.spill[1:]
		}
	}
	if q.spilled.Add(-taken) == 0 && q.emptied != nil {
		close(q.emptied)
		q.emptied = nil
	}
	return task
}

// spillEmptied returns a channel that is closed once the spill has emptied, or
// nil if it is empty now.
func (q *queue) spillEmptied() <-chan struct{} {
	if q.spilled.Load() == 0 {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.spill) > 0 && q.emptied == nil {
		q.emptied = make(chan struct{})
	}
	return q.emptied
}
