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
	spill   [][]func()    // oldest first; no block is empty
	emptied chan struct{} // closed when the spill empties; nil if nobody waits for that
	_       cacheline.Pad
}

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

func (q *queue) addToSpill(task func()) {
	q.mu.Lock()
	if n := len(q.spill); n == 0 || len(q.spill[n-1]) == cap(q.spill[n-1]) {
		q.spill = append(q.spill, make([]func(), 0, min(spillBlock, 8+q.spilled.Load())))
	}
	last := &q.spill[len(q.spill)-1]
	*last = append(*last, task)
	q.spilled.Add(1)
	q.mu.Unlock()
}

// takeFromSpill returns the spill's oldest task, unless the ring holds an older
// one, and moves as many of the rest as fit into the ring.
func (q *queue) takeFromSpill() func() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.spill) == 0 || q.ring.Len() > 0 {
		return nil
	}
	task, taken := q.spill[0][0], 1
	for skip := 1; len(q.spill) > 0; skip = 0 {
		block := q.spill[0]
		moved := q.ring.TryPushBatch(block[skip:])
		taken += moved
		clear(block[:skip+moved])
		if q.spill[0] = block[skip+moved:]; len(q.spill[0]) > 0 {
			break
		}
		q.spill[0], q.spill = nil, q.spill[1:]
	}
	if q.spilled.Add(int64(-taken)) == 0 && q.emptied != nil {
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
