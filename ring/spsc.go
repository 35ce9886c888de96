package ring

import (
	"context"
	"reflect"
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/inline"
	"github.com/hotline-go/hotline/internal/publish"
)

// An SPSC is a bounded queue for one producer and one consumer. Make one with
// [NewSPSC].
//
// It is Lamport's ring. Each side works from a private cursor, and reads the
// other's count only when it has used up what it saw there last.
type SPSC[T any] struct {
	items    []T // a line more than capacity, to keep the sides apart when full
	capacity uint64
	pointers bool
	seal     seal

	consumers, producers bed // each ends with a pad

	producer cursor
	_        cacheline.Pad
	tail     atomic.Uint64 // items pushed
	_        cacheline.Pad
	consumer cursor
	_        cacheline.Pad
	head     atomic.Uint64 // items popped
	_        cacheline.Pad
}

// A cursor is one side's private place in an SPSC.
type cursor struct {
	count uint64 // items moved so far
	limit uint64 // count may rise to this without a call of extend
	lap   uint64 // what count was at the start of the ring
}

// extend raises the limit as far as the other side allows, but not past the end
// of the ring, so that moving an item needs no test for wrapping. It reports
// whether any item may now be moved.
func (c *cursor) extend(allowed uint64, length int) bool {
	if c.count-c.lap == uint64(length) {
		c.lap = c.count
	}
	c.limit = min(allowed, c.lap+uint64(length))
	return c.count != c.limit
}

// NewSPSC returns a queue that holds capacity items. It panics if capacity is
// below one.
func NewSPSC[T any](capacity int) *SPSC[T] {
	checkCapacity("NewSPSC", capacity)
	q := cacheline.New[SPSC[T]]()
	q.items = cacheline.MakeSlice[T](capacity + perLine[T]())
	q.capacity = uint64(capacity)
	q.pointers = hasPointers(reflect.TypeFor[T]())
	q.seal.init()
	q.consumers.init(byStore, capacity, func() bool { return q.Len() > 0 || q.isClosed() })
	q.producers.init(byStore, capacity, func() bool { return q.Len() < capacity || q.isClosed() })
	return q
}

// TryPush adds v and reports true, unless the queue is full or closed.
func (q *SPSC[T]) TryPush(v T) bool {
	return inline.Value(func() bool {
		p := &q.producer
		count := p.count
		if count == p.limit && !p.extend(q.head.Load()+q.capacity, len(q.items)) {
			return false
		}
		q.items[count-p.lap] = v
		p.count = count + 1
		publish.Uint64(&q.tail, count+1)
		if q.seal.state.Load() != streaming && !q.confirm(1) {
			return false
		}
		q.consumers.notify()
		return true
	})
}

// confirm reports whether the push of the last n items came before Close, and
// takes them back if not.
func (q *SPSC[T]) confirm(n int) bool {
	p := &q.producer
	if q.seal.admits(&q.tail, p.count) {
		return true
	}
	var zero T
	for range n {
		if p.count == p.lap {
			p.lap -= uint64(len(q.items))
		}
		p.count--
		q.items[p.count-p.lap] = zero
	}
	p.limit = p.count
	return false
}

// TryPop removes the oldest item and reports true, unless the queue is empty.
func (q *SPSC[T]) TryPop() (T, bool) {
	return inline.Lookup(func() (T, bool) {
		var zero T
		c := &q.consumer
		count := c.count
		if count == c.limit && !c.extend(q.seal.accepted(&q.tail, c.count), len(q.items)) {
			return zero, false
		}
		item := &q.items[count-c.lap]
		v := *item
		if q.pointers {
			*item = zero
		}
		c.count = count + 1
		publish.Uint64(&q.head, count+1)
		q.producers.notify()
		return v, true
	})
}

// TryPushBatch adds as many of the leading items as fit, and returns how many.
func (q *SPSC[T]) TryPushBatch(items []T) int {
	if q.isClosed() {
		return 0
	}
	p, n := &q.producer, 0
	for n < len(items) && (p.count != p.limit || p.extend(q.head.Load()+q.capacity, len(q.items))) {
		moved := copy(q.items[p.count-p.lap:p.limit-p.lap], items[n:])
		p.count += uint64(moved)
		n += moved
	}
	if n > 0 {
		publish.Uint64(&q.tail, p.count)
		if q.seal.state.Load() != streaming && !q.confirm(n) {
			return 0
		}
		q.consumers.notify()
	}
	return n
}

// TryPopBatch moves up to len(buf) of the oldest items into buf, and returns
// how many.
func (q *SPSC[T]) TryPopBatch(buf []T) int {
	c, n := &q.consumer, 0
	for n < len(buf) && (c.count != c.limit || c.extend(q.seal.accepted(&q.tail, c.count), len(q.items))) {
		ready := q.items[c.count-c.lap : c.limit-c.lap]
		moved := copy(buf[n:], ready)
		if q.pointers {
			clear(ready[:moved])
		}
		c.count += uint64(moved)
		n += moved
	}
	if n > 0 {
		publish.Uint64(&q.head, c.count)
		q.producers.notify()
	}
	return n
}

// Push adds v, waiting for room. It fails with [ErrClosed] or the context's error.
func (q *SPSC[T]) Push(ctx context.Context, v T) error {
	if q.TryPush(v) {
		return nil
	}
	return q.awaitPush(ctx, v)
}

func (q *SPSC[T]) awaitPush(ctx context.Context, v T) error {
	return q.producers.await(ctx, func() bool { return q.TryPush(v) }, q.isClosed)
}

// Pop removes the oldest item, waiting for one. It fails with the context's
// error, or with [ErrClosed] once the queue is closed and empty.
func (q *SPSC[T]) Pop(ctx context.Context) (T, error) {
	if v, ok := q.TryPop(); ok {
		return v, nil
	}
	return awaitPop(ctx, &q.consumers, q)
}

// PushBatch adds all the items in order, waiting for room as often as it must.
// It returns how many it added, and an error as Push does if that is not all.
func (q *SPSC[T]) PushBatch(ctx context.Context, items []T) (n int, err error) {
	try := func() bool {
		pushed := q.TryPushBatch(items[n:])
		n += pushed
		return pushed > 0
	}
	for n < len(items) && err == nil {
		if !try() {
			err = q.producers.await(ctx, try, q.isClosed)
		}
	}
	return n, err
}

// PopBatch waits for an item, then moves up to len(buf) items into buf and
// returns how many. It fails as Pop does.
func (q *SPSC[T]) PopBatch(ctx context.Context, buf []T) (int, error) {
	return popBatch(ctx, &q.consumers, q, buf)
}

// Close makes later pushes fail and wakes both sides. Any goroutine may call it,
// more than once. Every push that succeeds is popped before [ErrClosed]. To make
// sure of that, it takes about 100 µs on amd64 once the queue has carried
// thousands of items.
func (q *SPSC[T]) Close() {
	q.seal.close(&q.tail)
	q.consumers.notify()
	q.producers.notify()
}

// Len returns the number of items, approximately if the queue is in use.
func (q *SPSC[T]) Len() int {
	head := q.head.Load()
	return distance(head, q.seal.accepted(&q.tail, head), q.capacity)
}

// Cap returns the number of items that the queue can hold.
func (q *SPSC[T]) Cap() int { return int(q.capacity) }

func (q *SPSC[T]) isClosed() bool { return q.seal.isSettled() }
func (q *SPSC[T]) drained() bool  { return q.isClosed() && q.Len() == 0 }
