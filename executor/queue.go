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
	ring *ring.MPMC[job]

	// spilled counts the tasks in the spill, and those passed beyond a ring's
	// worth. While there are any the ring takes no new task.
	spilled atomic.Int64

	// passed holds the oldest tasks of a keyed queue: those that were popped in
	// search of a later one. Its keyring guards it.
	passed     []job
	passedRoom atomic.Int64 // how many of them spilled does not count
	passedOver int          // how many it does

	mu     sync.Mutex
	spill  [][]entry     // oldest first; no block is empty
	turned chan struct{} // closed when the spill has turned over; nil if nobody waits for that
	ahead  int64         // how many more tasks must leave it for that

	tended atomic.Bool // a worker has spent a stint here since another last looked
	_      cacheline.Pad
}

// A job is a task in a queue.
type job struct {
	task func()
	key  uint64 // its key's hash, in a keyed lane
}

// An entry is a task on its way into a queue, or in a spill.
type entry struct {
	job
	future *atomic.Int32 // its future's state; nil if it has none
}

// isStale reports whether the task has been run by the one that waits for it.
func (e entry) isStale() bool { return e.future != nil && e.future.Load() != queued }

func newQueue(room int) *queue { return &queue{ring: ring.NewMPMC[job](room)} }

// len, unlike a failed pop, sees every push that has taken its place. It reads
// the spill first because tasks move from there to the ring.
func (q *queue) len() int { return int(q.spilled.Load()+q.passedRoom.Load()) + q.ring.Len() }

func (q *queue) tryPush(j job) bool { return q.spilled.Load() == 0 && q.ring.TryPush(j) }

// push waits for room in the ring.
func (q *queue) push(ctx context.Context, j job) error {
	err := q.ring.Push(ctx, j)
	if errors.Is(err, ring.ErrClosed) {
		return ErrClosed
	}
	return err
}

// pop returns the oldest task, if there is one.
func (q *queue) pop() job {
	j, ok := q.ring.TryPop()
	if !ok && q.spilled.Load() != 0 {
		return q.takeFromSpill()
	}
	return j
}

func (q *queue) setPassed(jobs []job) {
	over := max(len(jobs)-q.ring.Cap(), 0)
	q.passedRoom.Store(int64(len(jobs) - over))
	if over != q.passedOver {
		q.mu.Lock()
		q.countSpilled(int64(over - q.passedOver))
		q.mu.Unlock()
	}
	q.passed, q.passedOver = jobs, over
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
func (q *queue) takeFromSpill() (j job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.ring.Len() > 0 {
		return job{}
	}
	var taken int64
	for ; len(q.spill) > 0; taken++ {
		oldest := &q.spill[0][0]
		if j.task == nil {
			j = oldest.job
		} else if !q.ring.TryPush(oldest.job) {
			break
		}
		if *oldest, q.spill[0] = (entry{}), q.spill[0][1:]; len(q.spill[0]) == 0 {
			q.spill[0], q.spill = nil, q.spill[1:]
		}
	}
	q.countSpilled(-taken)
	return j
}

// countSpilled changes spilled. The caller holds q.mu.
func (q *queue) countSpilled(change int64) {
	q.ahead += min(change, 0)
	if left := q.spilled.Add(change); q.turned != nil && (left == 0 || q.ahead <= 0) {
		close(q.turned)
		q.turned = nil
	}
}

// spillTurned returns a channel that is closed once as many tasks have left the
// spill as it holds, or nil if it is empty now.
func (q *queue) spillTurned() <-chan struct{} {
	if q.spilled.Load() == 0 {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.spilled.Load() > 0 && q.turned == nil {
		q.turned, q.ahead = make(chan struct{}), q.spilled.Load()
	}
	return q.turned
}
