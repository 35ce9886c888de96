package ring

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/publish"
)

var (
	// ErrAhead is returned by [Barrier.TryPush] for a sequence number beyond the window.
	ErrAhead = errors.New("ring: sequence number is beyond the window")

	// ErrDuplicate is returned for a sequence number that was pushed before.
	ErrDuplicate = errors.New("ring: sequence number was already pushed")
)

// A Barrier puts items back in order. Any number of producers push items
// numbered 0, 1, 2 and so on, in any order, and one consumer pops them in
// numerical order. Make one with [NewBarrier].
//
// It holds a window of numbers that starts at the next one to pop, and makes a
// producer wait that runs further ahead. Every number must be pushed, so push a
// marker for work that failed. A producer with several items should push the
// lowest first, lest it wait for itself.
type Barrier[T any] struct {
	slots    []slot[T] // a power of two, at least window
	window   uint64
	closed   atomic.Bool
	consumer bed // its last field is a pad

	early turnstile // producers beyond the window
	_     cacheline.Pad
	limit atomic.Uint64 // window plus a past value of next
	_     cacheline.Pad
	next  atomic.Uint64 // the number to pop next
	_     cacheline.Pad
}

// A Barrier's slot is stamped with the number that it is for, times four, plus
// one of these. That leaves 62 bits, which no count reaches.
const (
	awaited = iota
	filling
	filled
)

func stampOf(seq, state uint64) uint64 { return seq<<2 | state }

// NewBarrier returns a barrier that holds capacity consecutive numbers. It
// panics if capacity is below one.
func NewBarrier[T any](capacity int) *Barrier[T] {
	checkCapacity("NewBarrier", capacity)
	b := cacheline.New[Barrier[T]]()
	b.slots = cacheline.MakeSlice[slot[T]](ceilPow2(capacity))
	for i := range b.slots {
		b.slots[i].stamp.Store(stampOf(uint64(i), awaited))
	}
	b.window = uint64(capacity)
	b.consumer.init(byClaim, capacity, func() bool { return !b.nextIs(awaited) || b.closed.Load() })
	return b
}

func (b *Barrier[T]) slot(seq uint64) *slot[T] { return &b.slots[seq&uint64(len(b.slots)-1)] }

func (b *Barrier[T]) nextIs(state uint64) bool {
	seq := b.next.Load()
	return b.slot(seq).stamp.Load() == stampOf(seq, state)
}

// TryPush adds v as item number seq, without waiting. It fails with
// [ErrAhead], [ErrDuplicate] or [ErrClosed].
func (b *Barrier[T]) TryPush(seq uint64, v T) error {
	if b.closed.Load() {
		return ErrClosed
	}
	if seq >= b.limit.Load() {
		limit := b.next.Load() + b.window
		if seq >= limit {
			return ErrAhead
		}
		publish.Uint64(&b.limit, limit)
	}
	s := b.slot(seq)
	if !s.stamp.CompareAndSwap(stampOf(seq, awaited), stampOf(seq, filling)) {
		return ErrDuplicate
	}
	// Either this sees the Close, or a consumer that has seen it sees filling.
	if b.closed.Load() {
		s.stamp.Store(stampOf(seq, awaited))
		b.consumer.notify()
		return ErrClosed
	}
	s.item = v
	publish.Uint64(&s.stamp, stampOf(seq, filled))
	b.consumer.notify()
	return nil
}

// Push adds v as item number seq, waiting until the window reaches it. It fails
// with [ErrDuplicate], [ErrClosed] or the context's error.
func (b *Barrier[T]) Push(ctx context.Context, seq uint64, v T) error {
	for {
		err := b.TryPush(seq, v)
		if !errors.Is(err, ErrAhead) {
			return err
		}
		turn := seq - b.window + 1
		err = b.early.wait(ctx, turn, func() bool { return b.next.Load() >= turn || b.closed.Load() })
		if err != nil {
			return err
		}
	}
}

// TryPop removes the next item in order and reports true, if it has arrived.
func (b *Barrier[T]) TryPop() (T, bool) {
	var buf [1]T
	n := b.TryPopBatch(buf[:])
	return buf[0], n == 1
}

// TryPopBatch moves up to len(buf) of the next items in order into buf, and
// returns how many.
func (b *Barrier[T]) TryPopBatch(buf []T) int {
	var zero T
	seq, n := b.next.Load(), 0
	for ; n < len(buf); n++ {
		s := b.slot(seq)
		if s.stamp.Load() != stampOf(seq, filled) {
			break
		}
		buf[n], s.item = s.item, zero
		publish.Uint64(&s.stamp, stampOf(seq+uint64(len(b.slots)), awaited))
		seq++
	}
	if n > 0 {
		b.next.Store(seq) // fenced, as the turnstile requires
		b.early.admit(seq)
	}
	return n
}

// Pop removes the next item in order, waiting for it. It fails with the
// context's error, or after Close with [ErrClosed] once every item is popped.
// If items are stranded behind a number that never came, the error is a
// [*GapError] instead.
func (b *Barrier[T]) Pop(ctx context.Context) (T, error) {
	if v, ok := b.TryPop(); ok {
		return v, nil
	}
	v, err := awaitPop(ctx, &b.consumer, b)
	return v, b.explain(err)
}

// PopBatch waits for the next item, then moves up to len(buf) items into buf
// and returns how many. It fails as Pop does.
func (b *Barrier[T]) PopBatch(ctx context.Context, buf []T) (int, error) {
	n, err := popBatch(ctx, &b.consumer, b, buf)
	return n, b.explain(err)
}

// Close makes later pushes fail and wakes every waiter. Any goroutine may call
// it, more than once.
func (b *Barrier[T]) Close() {
	b.closed.Store(true)
	b.consumer.notify()
	b.early.admit(everyone)
}

// Next returns the number of the next item to pop: the one that a stalled
// barrier is waiting for.
func (b *Barrier[T]) Next() uint64 { return b.next.Load() }

// Cap returns the size of the window.
func (b *Barrier[T]) Cap() int { return int(b.window) }

func (b *Barrier[T]) drained() bool { return b.closed.Load() && b.nextIs(awaited) }

// explain turns ErrClosed into a GapError if items are left.
func (b *Barrier[T]) explain(err error) error {
	if !errors.Is(err, ErrClosed) {
		return err
	}
	gap := GapError{Missing: b.next.Load()}
	for seq := gap.Missing + 1; seq < gap.Missing+b.window; seq++ {
		stamp := &b.slot(seq).stamp
		for stamp.Load() == stampOf(seq, filling) {
			runtime.Gosched() // a push overlapped Close, and is about to succeed or fail
		}
		if stamp.Load() == stampOf(seq, filled) {
			gap.Stranded++
		}
	}
	if gap.Stranded == 0 {
		return err
	}
	return &gap
}

// A GapError says that a [Barrier] was closed with items that it cannot release.
// It does not match [ErrClosed], so that the loss is not taken for a clean end.
type GapError struct {
	Missing  uint64 // the first number that was never pushed
	Stranded int    // how many later items were
}

func (e *GapError) Error() string {
	return fmt.Sprintf("ring: barrier closed without item %d, stranding %d after it", e.Missing, e.Stranded)
}
