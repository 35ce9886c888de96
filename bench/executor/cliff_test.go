package executor

import (
	"context"
	"testing"
	"time"

	"github.com/alitto/pond/v2"
	"github.com/hotline-go/hotline/bench/internal/measure"
	"github.com/hotline-go/hotline/executor"
)

// BenchmarkCliffBlocked has 64 submitters outrun the workers. Its tail is of Submit.
func BenchmarkCliffBlocked(b *testing.B) {
	for _, c := range []contender{executorOf("executor"), channel, pondOf("pond-bounded", pond.WithQueueSize(2048))} {
		b.Run("impl="+c.name, func(b *testing.B) {
			submit, wait := c.start(b, func() { measure.Busy(5 * time.Microsecond) })
			defer wait()
			measure.Calls(b, 64, func(int) { submit() })
		})
	}
}

// BenchmarkManyRoundTrips is BenchmarkRoundTrip on 256 goroutines.
func BenchmarkManyRoundTrips(b *testing.B) {
	b.Run("impl=executor", func(b *testing.B) {
		e, ctx := newExecutor(b), context.Background()
		measure.Split(b, 256, func(_, n int) {
			for range n {
				_, err := executor.Go(ctx, e, func(context.Context) (int, error) { return 1, nil }).Wait(ctx)
				check(b, err)
			}
		})
		check(b, e.Close())
	})
	b.Run("impl=go", func(b *testing.B) {
		measure.Split(b, 256, func(_, n int) {
			for range n {
				result := make(chan int, 1)
				go func() { result <- 1 }()
				<-result
			}
		})
	})
}

// BenchmarkForkJoin has tasks that each wait for two more, until there are b.N.
func BenchmarkForkJoin(b *testing.B) {
	futures := func(contextOf func(*testing.B) context.Context) func(*testing.B) {
		return func(b *testing.B) {
			e, ctx := newExecutor(b), contextOf(b)
			var split func(n int) *executor.Future[int]
			split = func(n int) *executor.Future[int] {
				return executor.Go(ctx, e, func(ctx context.Context) (int, error) {
					if n < 3 {
						return 0, nil
					}
					left, right := split(n/2), split(n/2)
					_, _ = right.Wait(ctx)
					return left.Wait(ctx)
				})
			}
			_, err := split(b.N).Wait(ctx)
			check(b, err)
			check(b, e.Close())
		}
	}
	b.Run("impl=executor", futures(func(*testing.B) context.Context { return context.Background() }))
	b.Run("impl=executor-cancellable", futures((*testing.B).Context))
	b.Run("impl=go", func(b *testing.B) {
		var split func(n int) chan int
		split = func(n int) chan int {
			result := make(chan int, 1)
			go func() {
				if n >= 3 {
					left, right := split(n/2), split(n/2)
					<-right
					<-left
				}
				result <- 0
			}()
			return result
		}
		<-split(b.N)
	})
}
