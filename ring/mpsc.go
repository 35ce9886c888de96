package ring

import (
	"context"
	"reflect"
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/inline"
	"github.com/hotline-go/hotline/internal/procpin"
	"github.com/hotline-go/hotline/internal/publish"
)

// An MPSC is a bounded queue for any number of producers and one consumer. Make
// one with [NewMPSC].
//
// A producer takes a position by advancing the tail, fills that slot, and stamps
// it with the position plus one. Producers learn of room from the head, not from
// the slots, so the consumer writes to a slot only to clear a pointer. As in an
// [MPMC], a producer cannot be preempted in mid-push.
type MPSC[T any] struct {
	slots    []slot[T] // a power of two, at least capacity
	capacity uint64
	pointers bool

	consumers bed
	producers line[T] // ends with a pad

	tail  atomic.Uint64 // positions taken, and closedBit
	limit atomic.Uint64 // capacity plus a past value of head
	_     cacheline.Pad
	next  uint64 // the consumer's private copy of head
	_     cacheline.Pad
	head  atomic.Uint64 // items popped
	_     cacheline.Pad
}

// NewMPSC returns a queue that holds capacity items. It panics if capacity is
// below one.
func NewMPSC[T any](capacity int) *MPSC[T] {
	checkCapacity("NewMPSC", capacity)
	q := cacheline.New[MPSC[T]]()
	q.slots = cacheline.MakeSlice[slot[T]](ceilPow2(capacity))
	q.capacity = uint64(capacity)
	q.pointers = hasPointers(reflect.TypeFor[T]())
	q.consumers.init(byClaim, capacity, func() bool { return q.tail.Load() != q.head.Load() })
	q.producers.init(byStore, capacity, func() bool { return q.Len() < capacity || q.isClosed() }, q.isClosed,
		func(v *T) bool { return q.TryPush(*v) })
	return q
}

func (q *MPSC[T]) slot(pos uint64) *slot[T] { return &q.slots[pos&uint64(len(q.slots)-1)] }

// TryPush adds v and reports true, unless the queue is full or closed.
func (q *MPSC[T]) TryPush(v T) bool {
	return inline.Value(func() bool {
		pos := q.tail.Load()
		procpin.Hold()
		if pos >= q.limit.Load() || !q.tail.CompareAndSwap(pos, pos+1) {
			procpin.Release()
			var n int
			if pos, n = q.claim(1, pos < q.limit.Load()); n == 0 {
				return false
			}
		}
		s := q.slot(pos)
		s.item = v
		publish.Uint64(&s.stamp, pos+1)
		procpin.Release()
		q.consumers.notify()
		return true
	})
}

// claim takes up to want positions, and returns the first and their number.
// lost says that the caller has just lost a race for the tail. If it takes any,
// the caller must stamp them and call procpin.Release.
func (q *MPSC[T]) claim(want int, lost bool) (pos uint64, n int) {
	var b backoff
	for ; ; lost = true {
		if lost {
			b.wait()
		}
		pos = q.tail.Load()
		limit := q.limit.Load()
		if pos+uint64(want) > limit {
			fresh := q.head.Load() + q.capacity
			if pos >= fresh { // also if closedBit is set
				return 0, 0
			}
			// A slow producer may put back an older limit, which only costs
			// another look at the head.
			limit = fresh
			publish.Uint64(&q.limit, limit)
		}
		n = int(min(uint64(want), limit-pos))
		procpin.Hold()
		if q.tail.CompareAndSwap(pos, pos+uint64(n)) {
			return pos, n
		}
		procpin.Release()
	}
}

// TryPop removes the oldest item and reports true, unless the queue is empty or
// that item's push is still under way.
func (q *MPSC[T]) TryPop() (T, bool) {
	return inline.Lookup(func() (T, bool) {
		var zero T
		pos := q.next
		s := q.slot(pos)
		if s.stamp.Load() != pos+1 {
			return zero, false
		}
		v := s.item
		if q.pointers {
			s.item = zero
		}
		q.next = pos + 1
		publish.Uint64(&q.head, pos+1)
		q.producers.notify()
		return v, true
	})
}

// TryPushBatch adds as many of the leading items as fit, with no other
// producer's between them, and returns how many.
func (q *MPSC[T]) TryPushBatch(items []T) int {
	if len(items) == 0 {
		return 0
	}
	pos, n := q.claim(len(items), false)
	if n == 0 {
		return 0
	}
	// Last to first, so that the consumer finds the whole batch at once instead
	// of following the producer through each cache line.
	for i := n - 1; i >= 0; i-- {
		s := q.slot(pos + uint64(i))
		s.item = items[i]
		publish.Uint64(&s.stamp, pos+uint64(i)+1)
	}
	procpin.Release()
	q.consumers.notify()
	return n
}

// TryPopBatch moves up to len(buf) of the oldest items into buf, and returns
// how many.
func (q *MPSC[T]) TryPopBatch(buf []T) int {
	var zero T
	pos, n := q.next, 0
	for ; n < len(buf); n++ {
		s := q.slot(pos)
		if s.stamp.Load() != pos+1 {
			break
		}
		buf[n] = s.item
		if q.pointers {
			s.item = zero
		}
		pos++
	}
	if n > 0 {
		q.next = pos
		publish.Uint64(&q.head, pos)
		q.producers.notify()
	}
	return n
}

// Push adds v, waiting for room. It fails with [ErrClosed] or the context's error.
func (q *MPSC[T]) Push(ctx context.Context, v T) error {
	if q.TryPush(v) {
		return nil
	}
	return q.awaitPush(ctx, v)
}

func (q *MPSC[T]) awaitPush(ctx context.Context, v T) error {
	_, err := q.producers.await(ctx, &v, func() bool { return q.TryPush(v) })
	return err
}

// Pop removes the oldest item, waiting for one. It fails with the context's
// error, or with [ErrClosed] once the queue is closed and empty.
func (q *MPSC[T]) Pop(ctx context.Context) (T, error) {
	if v, ok := q.TryPop(); ok {
		return v, nil
	}
	return awaitPop(ctx, &q.consumers, q)
}

// PushBatch adds all the items in order, waiting for room as often as it must.
// It returns how many it added, and an error as Push does if that is not all.
func (q *MPSC[T]) PushBatch(ctx context.Context, items []T) (int, error) {
	return q.producers.pushBatch(ctx, items, q.TryPushBatch)
}

// PopBatch waits for an item, then moves up to len(buf) items into buf and
// returns how many. It fails as Pop does.
func (q *MPSC[T]) PopBatch(ctx context.Context, buf []T) (int, error) {
	return popBatch(ctx, &q.consumers, q, buf)
}

// Close makes later pushes fail and wakes every waiter. Any goroutine may call
// it, more than once. Every push that succeeds is popped before [ErrClosed].
func (q *MPSC[T]) Close() {
	q.tail.Or(closedBit)
	q.consumers.notify()
	q.producers.notify()
}

// Len returns the number of items, approximately if the queue is in use.
func (q *MPSC[T]) Len() int { return distance(q.head.Load(), q.tail.Load(), q.capacity) }

// Cap returns the number of items that the queue can hold.
func (q *MPSC[T]) Cap() int { return int(q.capacity) }

func (q *MPSC[T]) isClosed() bool { return q.tail.Load()&closedBit != 0 }
func (q *MPSC[T]) drained() bool  { return q.tail.Load() == q.head.Load()|closedBit }
