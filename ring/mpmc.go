package ring

import (
	"context"
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/inline"
	"github.com/hotline-go/hotline/internal/procpin"
	"github.com/hotline-go/hotline/internal/publish"
)

// An MPMC is a bounded queue for any number of producers and consumers. Make one
// with [NewMPMC].
//
// It follows Vyukov's bounded queue. A position holds a slot's index in its low
// bits and the lap above them, so that any capacity works without a division.
// A slot's stamp is the lap in which it may next be filled, plus one once it is.
//
// From taking a place to stamping it, a goroutine cannot be preempted: it would
// hold up the other end until every other goroutine had had a turn.
type MPMC[T any] struct {
	slots []slot[T]
	mask  uint64 // a position's index bits; never 0, to leave room for full

	consumers, producers line[T] // each ends with a pad

	tail atomic.Uint64 // the next position to fill, and closedBit
	_    cacheline.Pad
	head atomic.Uint64 // the next position to empty
	_    cacheline.Pad
}

// What a slot's stamp adds to the lap.
const (
	empty = 0
	full  = 1
)

// NewMPMC returns a queue that holds capacity items. It panics if capacity is
// below one.
func NewMPMC[T any](capacity int) *MPMC[T] {
	checkCapacity("NewMPMC", capacity)
	q := cacheline.New[MPMC[T]]()
	q.slots = cacheline.MakeSlice[slot[T]](capacity)
	q.mask = uint64(ceilPow2(capacity)-1) | 1
	q.consumers.init(byClaim, capacity, q.hasItems, q.drained, func(v *T) (ok bool) {
		*v, ok = q.TryPop()
		return ok
	})
	q.producers.init(byClaim, capacity, q.hasRoom, q.isClosed, func(v *T) bool { return q.TryPush(*v) })
	return q
}

// nextLap returns the first position of the lap after that of pos.
func (q *MPMC[T]) nextLap(pos uint64) uint64 { return (pos | q.mask) + 1 }

// after returns the position that follows pos.
func (q *MPMC[T]) after(pos uint64) uint64 {
	if pos&q.mask+1 == uint64(len(q.slots)) {
		return q.nextLap(pos)
	}
	return pos + 1
}

// TryPush adds v and reports true, unless the queue is full or closed, or the
// pop that makes room is still under way.
func (q *MPMC[T]) TryPush(v T) bool {
	return inline.Value(func() bool {
		var b backoff
		for {
			pos := q.tail.Load()
			s, lap := &q.slots[pos&q.mask], pos&^q.mask
			if stamp := s.stamp.Load(); stamp < lap { // also if closedBit is set
				return false
			} else if stamp == lap {
				procpin.Hold()
				if q.tail.CompareAndSwap(pos, q.after(pos)) {
					s.item = v
					publish.Uint64(&s.stamp, lap+full)
					procpin.Release()
					q.consumers.notify()
					return true
				}
				procpin.Release()
			}
			b.wait()
		}
	})
}

// TryPop removes the oldest item and reports true, unless the queue is empty or
// that item's push is still under way.
func (q *MPMC[T]) TryPop() (T, bool) {
	return inline.Lookup(func() (T, bool) {
		var zero T
		var b backoff
		for {
			pos := q.head.Load()
			s, lap := &q.slots[pos&q.mask], pos&^q.mask
			if stamp := s.stamp.Load(); stamp < lap+full {
				return zero, false
			} else if stamp == lap+full {
				procpin.Hold()
				if q.head.CompareAndSwap(pos, q.after(pos)) {
					v := s.item
					s.item = zero
					publish.Uint64(&s.stamp, q.nextLap(pos)+empty)
					procpin.Release()
					q.producers.notify()
					return v, true
				}
				procpin.Release()
			}
			b.wait()
		}
	})
}

// claim advances end, the head or the tail, over up to want slots that are in
// the given state. It returns those before the ring wraps, those after, and the
// lap of the former. The caller must stamp them and call procpin.Release.
func (q *MPMC[T]) claim(end *atomic.Uint64, state uint64, want int) (runs [2][]slot[T], lap uint64) {
	var b backoff
	for {
		first := end.Load()
		index, lap := first&q.mask, first&^q.mask
		before, after := stamped(q.slots[index:], lap+state, want), q.slots[:0]
		next := first + uint64(len(before))
		if int(index)+len(before) == len(q.slots) {
			after = stamped(q.slots[:index], q.nextLap(lap)+state, want-len(before))
			next = q.nextLap(lap) + uint64(len(after))
		}
		procpin.Hold()
		if next == first && end.Load() == first || next != first && end.CompareAndSwap(first, next) {
			return [2][]slot[T]{before, after}, lap
		}
		procpin.Release()
		b.wait()
	}
}

// stamped returns the leading slots that bear the stamp, up to limit of them.
func stamped[T any](slots []slot[T], stamp uint64, limit int) []slot[T] {
	slots = slots[:min(limit, len(slots))]
	for i := range slots {
		if slots[i].stamp.Load() != stamp {
			return slots[:i]
		}
	}
	return slots
}

// TryPushBatch adds as many of the leading items as fit, with no other
// producer's between them, and returns how many.
func (q *MPMC[T]) TryPushBatch(items []T) (n int) {
	runs, lap := q.claim(&q.tail, empty, len(items))
	for _, run := range runs {
		for i := range run {
			run[i].item = items[n+i]
			publish.Uint64(&run[i].stamp, lap+full)
		}
		n, lap = n+len(run), q.nextLap(lap)
	}
	if procpin.Release(); n > 0 {
		q.consumers.notify()
	}
	return n
}

// TryPopBatch moves up to len(buf) of the oldest items into buf, and returns
// how many.
func (q *MPMC[T]) TryPopBatch(buf []T) (n int) {
	var zero T
	runs, lap := q.claim(&q.head, full, len(buf))
	for _, run := range runs {
		lap = q.nextLap(lap)
		for i := range run {
			buf[n+i], run[i].item = run[i].item, zero
			publish.Uint64(&run[i].stamp, lap+empty)
		}
		n += len(run)
	}
	if procpin.Release(); n > 0 {
		q.producers.notify()
	}
	return n
}

// Push adds v, waiting for room. It fails with [ErrClosed] or the context's error.
func (q *MPMC[T]) Push(ctx context.Context, v T) error {
	if q.TryPush(v) {
		return nil
	}
	return q.awaitPush(ctx, v)
}

func (q *MPMC[T]) awaitPush(ctx context.Context, v T) error {
	_, err := q.producers.await(ctx, &v, func() bool { return q.TryPush(v) })
	return err
}

// Pop removes the oldest item, waiting for one. It fails with the context's
// error, or with [ErrClosed] once the queue is closed and empty.
func (q *MPMC[T]) Pop(ctx context.Context) (T, error) {
	if v, ok := q.TryPop(); ok {
		return v, nil
	}
	return q.awaitPop(ctx)
}

func (q *MPMC[T]) awaitPop(ctx context.Context) (v T, err error) {
	_, err = q.consumers.await(ctx, &v, func() (ok bool) {
		v, ok = q.TryPop()
		return ok
	})
	return v, err
}

// PushBatch adds all the items in order, waiting for room as often as it must.
// It returns how many it added, and an error as Push does if that is not all.
func (q *MPMC[T]) PushBatch(ctx context.Context, items []T) (int, error) {
	return q.producers.pushBatch(ctx, items, q.TryPushBatch)
}

// PopBatch waits for an item, then moves up to len(buf) items into buf and
// returns how many. It fails as Pop does.
func (q *MPMC[T]) PopBatch(ctx context.Context, buf []T) (int, error) {
	n := q.TryPopBatch(buf)
	if n > 0 || len(buf) == 0 {
		return n, nil
	}
	moved, err := q.consumers.await(ctx, &buf[0], func() bool {
		n = q.TryPopBatch(buf)
		return n > 0
	})
	if moved {
		return 1, nil
	}
	return n, err
}

// Close makes later pushes fail and wakes every waiter. Any goroutine may call
// it, more than once. Every push that succeeds is popped before [ErrClosed].
func (q *MPMC[T]) Close() {
	q.tail.Or(closedBit)
	q.consumers.notify()
	q.producers.notify()
}

// Len returns the number of items, approximately if the queue is in use.
func (q *MPMC[T]) Len() int {
	return distance(q.count(q.head.Load()), q.count(q.tail.Load()&^closedBit), uint64(len(q.slots)))
}

// count returns how many positions come before pos.
func (q *MPMC[T]) count(pos uint64) uint64 {
	return pos/(q.mask+1)*uint64(len(q.slots)) + pos&q.mask
}

// Cap returns the number of items that the queue can hold.
func (q *MPMC[T]) Cap() int { return len(q.slots) }

// hasItems and hasRoom count the calls under way, and are true after Close.
func (q *MPMC[T]) hasItems() bool { return q.tail.Load() != q.head.Load() }
func (q *MPMC[T]) hasRoom() bool  { return q.tail.Load() != q.head.Load()+q.mask+1 }

func (q *MPMC[T]) isClosed() bool { return q.tail.Load()&closedBit != 0 }
func (q *MPMC[T]) drained() bool  { return q.tail.Load() == q.head.Load()|closedBit }
