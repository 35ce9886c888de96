package ring

import (
	"context"
	"testing"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/ring"
)

// These have no peer in them, so that `hotline test -engine model` sees only
// this library: BENCHMARKS.md has the command.

// BenchmarkScaleSPSC gives each goroutine a queue to a consumer of its own.
func BenchmarkScaleSPSC(b *testing.B) {
	b.RunParallel(func(pb *testing.PB) {
		q := ring.NewSPSC[int](capacity)
		done := drain(q.Pop)
		for pb.Next() {
			_ = q.Push(ctx, 1)
		}
		q.Close()
		<-done
	})
}

func BenchmarkScaleMPSC(b *testing.B) {
	q := ring.NewMPSC[int](capacity)
	done := drain(q.Pop)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			_ = q.Push(ctx, 1)
		}
	})
	q.Close()
	<-done
}

func BenchmarkScaleMPMC(b *testing.B) {
	q := ring.NewMPMC[int](capacity)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			_ = q.Push(ctx, 1)
			_, _ = q.Pop(ctx)
		}
	})
}

func BenchmarkScaleBarrier(b *testing.B) {
	q := ring.NewBarrier[int](capacity)
	done := drain(q.Pop)
	numbers := new(cacheline.Uint64)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			_ = q.Push(ctx, numbers.Add(1)-1, 1)
		}
	})
	q.Close()
	<-done
}

// drain pops on a new goroutine until the queue is closed.
func drain(pop func(context.Context) (int, error)) (done chan struct{}) {
	done = make(chan struct{})
	go func() {
		defer close(done)
		for err := error(nil); err == nil; {
			_, err = pop(ctx)
		}
	}()
	return done
}
