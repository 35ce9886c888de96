package ring

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hotline-go/hotline/internal/publish"
)

// Time passes in a bubble only while every goroutine sleeps, so these tests
// would hang if a waiter spun.

func TestContextEndsWait(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind[int]) {
		synctest.Test(t, func(t *testing.T) {
			q := k.new(2)
			soon := func() context.Context {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				t.Cleanup(cancel)
				return ctx
			}
			if _, err := q.Pop(soon()); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("Pop: %v", err)
			}
			if n, err := q.PushBatch(soon(), []int{1, 2, 3}); n != 2 || !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("PushBatch = %d, %v", n, err)
			}
			if err := q.Push(soon(), 3); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("Push: %v", err)
			}
		})
	})
}

func TestEverySleeperIsWoken(t *testing.T) {
	errOf := func(_ int, err error) error { return err }
	eachKind(t, func(t *testing.T, k kind[int]) {
		pop := func(q queue[int]) error { return errOf(q.Pop(context.Background())) }
		push := func(q queue[int]) error { return q.Push(context.Background(), 0) }
		for _, c := range []struct {
			name          string
			fill, waiters int
			wait          func(queue[int]) error
			release       func(queue[int])
			want          error
		}{
			{"pop by batch", 0, k.consumers, pop, func(q queue[int]) { q.TryPushBatch(make([]int, 4)) }, nil},
			{"push by batch", 4, k.producers, push, func(q queue[int]) { q.TryPopBatch(make([]int, 4)) }, nil},
			{"pop by Close", 0, k.consumers, pop, queue[int].Close, ErrClosed},
			{"push by Close", 4, k.producers, push, queue[int].Close, ErrClosed},
		} {
			synctest.Test(t, func(t *testing.T) {
				q := k.new(4)
				q.TryPushBatch(make([]int, c.fill))
				errs := make(chan error, c.waiters)
				for range c.waiters {
					go func() { errs <- c.wait(q) }()
				}
				time.Sleep(time.Hour) // past any recheck
				c.release(q)
				synctest.Wait()
				if len(errs) != c.waiters {
					t.Fatalf("%s: %d of %d woke", c.name, len(errs), c.waiters)
				}
				for range c.waiters {
					if err := <-errs; !errors.Is(err, c.want) {
						t.Errorf("%s: %v, want %v", c.name, err, c.want)
					}
				}
			})
		}
	})
}

func TestRecheckFindsLateStoreThenStops(t *testing.T) {
	if publish.Fenced {
		t.Skip("stores are fenced in this build")
	}
	synctest.Test(t, func(t *testing.T) {
		var w bed
		var visible atomic.Bool
		var looks atomic.Int32
		w.init(byStore, 1, func() bool { looks.Add(1); return visible.Load() })
		time.AfterFunc(recheckAfter/2, func() { visible.Store(true) }) // and no notify
		if err := w.await(t.Context(), visible.Load, func() bool { return false }); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Hour)
		if looks.Load() != 1 {
			t.Errorf("the timer fired %d times, want once", looks.Load())
		}
	})
}

// A consumer that polling keeps fed must still sleep now and then.
func TestPollingThatPaysStillEnds(t *testing.T) {
	var a alarm
	a.init(byClaim, 1, nil, nil)
	a.parallel = true
	for waits := 0; a.spin(func() bool { return true }); waits++ {
		if waits > maxAwake {
			t.Fatal("the waiter never sleeps")
		}
	}
}

func TestPatientSleepersAreServedInOrder(t *testing.T) {
	eachKind(t, func(t *testing.T, k kind[int]) {
		if k.producers == 1 {
			return
		}
		synctest.Test(t, func(t *testing.T) {
			const capacity, sleepers = 8, 20
			q := k.new(capacity)
			for i := range capacity + sleepers {
				go func() { _ = q.Push(t.Context(), i) }()
				time.Sleep(patience)
			}
			for want := range capacity + sleepers {
				if got, _ := q.TryPop(); got != want {
					t.Fatalf("popped %d, want %d", got, want)
				}
				if want < sleepers && q.TryPush(-1) {
					t.Fatalf("after %d pops, a push overtook the sleepers", want+1)
				}
			}
		})
	})
}

// Contexts end while items are being handed over.
func TestCancelledCallsMoveNothing(t *testing.T) {
	for _, capacity := range []int{1, roomy} {
		q := NewMPMC[int](capacity)
		var balance atomic.Int64
		var wg sync.WaitGroup
		for g := range 8 {
			wg.Go(func() {
				for i := range 500 {
					ctx, cancel := context.WithCancel(t.Context())
					go cancel()
					if g%2 == 0 && q.Push(ctx, i) == nil {
						balance.Add(int64(i))
					} else if g%2 == 1 {
						v, _ := q.Pop(ctx)
						balance.Add(int64(-v))
					}
				}
			})
		}
		wg.Wait()
		for v, ok := q.TryPop(); ok; v, ok = q.TryPop() {
			balance.Add(int64(-v))
		}
		if balance.Load() != 0 {
			t.Errorf("capacity %d: pushes and pops differ by %d", capacity, balance.Load())
		}
	}
}
