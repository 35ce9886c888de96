package ring

import (
	"context"

	"github.com/hotline-go/hotline/cacheline"
)

// A bed is where the one goroutine at an end of a queue sleeps.
type bed struct {
	alarm
	token chan struct{} // holds at most one wake-up
	_     cacheline.Pad
}

func (b *bed) init(claims bool, capacity int, ready func() bool) {
	token := make(chan struct{}, 1)
	b.token = token
	b.alarm.init(claims, capacity, ready, func() {
		select {
		case token <- struct{}{}:
		default:
		}
	})
}

// await waits until try succeeds, over reports that it never will, or ctx ends.
func (b *bed) await(ctx context.Context, try, over func() bool) error {
	cancel := ctx.Done()
	if cancel != nil && ctx.Err() != nil && !over() {
		return ctx.Err()
	}
	if b.spin(try) {
		return nil
	}
	for {
		wasCalm := b.arm()
		if try() {
			return nil
		}
		if over() {
			return ErrClosed
		}
		if b.mayHaveMissed(wasCalm) {
			if b.parallel && poll(armedSpins, try) {
				return nil
			}
			b.recheckLater()
		}
		if cancel == nil {
			<-b.token // not in sleep, since each return after a wake-up is mispredicted
		} else if err := sleep(ctx, b.token); err != nil {
			return err
		}
		if try() {
			return nil
		}
	}
}

// A source is the end of a queue that items come out of.
type source[T any] interface {
	TryPop() (T, bool)
	TryPopBatch([]T) int
	drained() bool // closed, and no item is left or on its way
}

func awaitPop[T any](ctx context.Context, b *bed, q source[T]) (v T, err error) {
	err = b.await(ctx, func() (ok bool) {
		v, ok = q.TryPop()
		return ok
	}, q.drained)
	return v, err
}

func popBatch[T any](ctx context.Context, b *bed, q source[T], buf []T) (n int, err error) {
	try := func() bool {
		n = q.TryPopBatch(buf)
		return n > 0
	}
	if len(buf) > 0 && !try() {
		err = b.await(ctx, try, q.drained)
	}
	return n, err
}
