package ring

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hotline-go/hotline/bench/internal/measure"
	"github.com/hotline-go/hotline/ring"
)

// An anyQueue is called through an interface, which costs every queue the same.
type anyQueue interface {
	TryPush(time.Duration) bool
	Push(context.Context, time.Duration) error
	Pop(context.Context) (time.Duration, error)
	Close()
}

// A chanQueue selects on a context only if that can end.
type chanQueue chan time.Duration

func (q chanQueue) Close() { close(q) }

func (q chanQueue) TryPush(v time.Duration) bool {
	select {
	case q <- v:
		return true
	default:
		return false
	}
}

func (q chanQueue) Push(ctx context.Context, v time.Duration) error {
	if ctx.Done() == nil {
		q <- v
		return nil
	}
	select {
	case q <- v:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q chanQueue) Pop(ctx context.Context) (v time.Duration, err error) {
	var open bool
	if ctx.Done() == nil {
		v, open = <-q
	} else {
		select {
		case v, open = <-q:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	if !open {
		return 0, ring.ErrClosed
	}
	return v, nil
}

var newQueue = map[string]func(int) anyQueue{
	"chan": func(n int) anyQueue { return make(chanQueue, n) },
	"spsc": func(n int) anyQueue { return ring.NewSPSC[time.Duration](n) },
	"mpsc": func(n int) anyQueue { return ring.NewMPSC[time.Duration](n) },
	"mpmc": func(n int) anyQueue { return ring.NewMPMC[time.Duration](n) },
}

// against runs a benchmark on a channel and on the named queues.
func against(b *testing.B, run func(*testing.B, func(int) anyQueue), names ...string) {
	for _, name := range append([]string{"chan"}, names...) {
		b.Run("impl="+name, func(b *testing.B) { run(b, newQueue[name]) })
	}
}

// consume pops on some goroutines, until the function that it returns closes q.
func consume(ctx context.Context, q anyQueue, goroutines int, use func(time.Duration)) (end func()) {
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for v, err := q.Pop(ctx); err == nil; v, err = q.Pop(ctx) {
				use(v)
			}
		})
	}
	return func() { q.Close(); wg.Wait() }
}

// BenchmarkCliffDrop has 16 CPU-bound producers drop what does not fit. Its tail
// is of the time in the queue. Run it for 500 ms or more.
func BenchmarkCliffDrop(b *testing.B) {
	against(b, func(b *testing.B, create func(int) anyQueue) {
		q, start, waits := create(1<<14), time.Now(), make([]time.Duration, 0, b.N)
		end := consume(ctx, q, 1, func(pushed time.Duration) { waits = append(waits, time.Since(start)-pushed) })
		var dropped atomic.Int64
		measure.Split(b, 16, func(_, n int) {
			for range n {
				if measure.Busy(5 * time.Microsecond); !q.TryPush(time.Since(start)) {
					dropped.Add(1)
				}
			}
		})
		end()
		b.StopTimer()
		b.ReportMetric(100*float64(dropped.Load())/float64(b.N), "%dropped")
		measure.Tail(b, waits)
	}, "mpsc", "mpmc")
}

// BenchmarkCliffBlocked has 64 producers outrun one consumer. Its tail is of Push.
func BenchmarkCliffBlocked(b *testing.B) {
	against(b, func(b *testing.B, create func(int) anyQueue) {
		q := create(capacity)
		defer consume(ctx, q, 1, func(time.Duration) { measure.Busy(5 * time.Microsecond) })()
		measure.Calls(b, 64, func(int) { _ = q.Push(ctx, 0) })
	}, "mpsc", "mpmc")
}

// BenchmarkCrowd has many goroutines at each end.
func BenchmarkCrowd(b *testing.B) {
	for _, c := range []struct {
		each, capacity int
		canEnd         bool
	}{{64, 1, false}, {64, 1, true}, {64, 4, false}, {64, 16, false}, {256, capacity, false}} {
		b.Run(fmt.Sprintf("shape=%[1]dx%[1]d/capacity=%d/cancellable=%v", c.each, c.capacity, c.canEnd), func(b *testing.B) {
			against(b, func(b *testing.B, create func(int) anyQueue) {
				q, ctx := create(c.capacity), ctx
				if c.canEnd {
					ctx = b.Context()
				}
				defer consume(ctx, q, c.each, func(time.Duration) {})()
				measure.Split(b, c.each, func(_, n int) {
					for range n {
						_ = q.Push(ctx, 0)
					}
				})
			}, "mpmc")
		})
	}
}

// BenchmarkRoundTrip sends one item at a time to a goroutine that sends it back.
func BenchmarkRoundTrip(b *testing.B) {
	for _, pairs := range []int{1, 256} {
		b.Run(fmt.Sprint("pairs=", pairs), func(b *testing.B) {
			against(b, func(b *testing.B, create func(int) anyQueue) {
				measure.Split(b, pairs, func(_, n int) {
					ask, answer := create(16), create(16)
					defer consume(ctx, ask, 1, func(v time.Duration) { _ = answer.Push(ctx, v) })()
					for range n {
						_ = ask.Push(ctx, 0)
						_, _ = answer.Pop(ctx)
					}
				})
			}, "spsc")
		})
	}
}
