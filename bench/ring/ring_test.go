// Package ring compares the queues of package ring with xsync's and with channels.
package ring

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hotline-go/hotline/ring"
)

const capacity = 1024

// A contender makes a queue and returns two loops: one pushes 0 to n-1, and the
// other pops n items and returns their sum. The loops are spelled out for each
// queue so that every call is direct. All of them call retry when a try fails.
type contender struct {
	name string
	make func() (produce func(n int), consume func(n int) int)
}

var retry = runtime.Gosched

type shape struct{ producers, consumers int }

func BenchmarkSPSC(b *testing.B) {
	compare(b, []shape{{1, 1}}, channel, xsyncSPSC, xsyncMPMC, spsc, spscBlocking)
}

func BenchmarkMPSC(b *testing.B) {
	compare(b, []shape{{1, 1}, {2, 1}, {8, 1}}, channel, xsyncMPMC, xsyncUnbounded, mpsc, mpscBlocking)
}

func BenchmarkMPMC(b *testing.B) {
	compare(b, []shape{{1, 1}, {2, 2}, {8, 8}, {256, 256}}, channel, xsyncMPMC, mpmc, mpmcBlocking)
}

// BenchmarkSpin retries at once instead of yielding, with a CPU for each end.
func BenchmarkSpin(b *testing.B) {
	if runtime.GOMAXPROCS(0) < 2 {
		b.Skip("needs two CPUs")
	}
	retry = func() {}
	defer func() { retry = runtime.Gosched }()
	compare(b, []shape{{1, 1}}, xsyncSPSC, xsyncMPMC,
		contender{"ring-spsc", spsc.make}, contender{"ring-mpsc", mpsc.make}, contender{"ring-mpmc", mpmc.make})
}

func compare(b *testing.B, shapes []shape, contenders ...contender) {
	for _, s := range shapes {
		for _, c := range contenders {
			b.Run(fmt.Sprintf("shape=%dx%d/impl=%s", s.producers, s.consumers, c.name), func(b *testing.B) {
				transfer(b, s, c)
			})
		}
	}
}

// transfer moves b.N items through the queue and checks that all arrive.
func transfer(b *testing.B, s shape, c contender) {
	produce, consume := c.make()
	var wg sync.WaitGroup
	var got atomic.Int64
	want := 0
	b.ResetTimer()
	for i := range s.producers {
		n := (b.N + i) / s.producers
		want += n * (n - 1) / 2
		wg.Go(func() { produce(n) })
	}
	for i := range s.consumers {
		wg.Go(func() { got.Add(int64(consume((b.N + i) / s.consumers))) })
	}
	wg.Wait()
	if got.Load() != int64(want) {
		b.Fatalf("items sum to %d, want %d", got.Load(), want)
	}
}

// BenchmarkPushPop has every goroutine push an item and then pop one, so that
// all of them contend at both ends of a nearly empty queue.
func BenchmarkPushPop(b *testing.B) {
	for _, c := range []contender{channel, xsyncMPMC, mpmc} {
		b.Run("impl="+c.name, func(b *testing.B) {
			produce, consume := c.make()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					produce(1)
					consume(1)
				}
			})
		})
	}
}

type batcher interface {
	PushBatch(context.Context, []int) (int, error)
	PopBatch(context.Context, []int) (int, error)
	Close()
}

// BenchmarkBatch moves items 64 at a time. An operation is one item.
func BenchmarkBatch(b *testing.B) {
	run := func(name string, create func() batcher) {
		b.Run("impl="+name, func(b *testing.B) {
			q := create()
			go func() {
				defer q.Close()
				items := make([]int, 64)
				for left := b.N; left > 0; left -= len(items) {
					_, _ = q.PushBatch(ctx, items[:min(left, len(items))])
				}
			}()
			buf, got := make([]int, 64), 0
			for n, err := 0, error(nil); err == nil; got += n {
				n, err = q.PopBatch(ctx, buf)
			}
			if got != b.N {
				b.Fatalf("got %d items, want %d", got, b.N)
			}
		})
	}
	run("spsc", func() batcher { return ring.NewSPSC[int](capacity) })
	run("mpsc", func() batcher { return ring.NewMPSC[int](capacity) })
	run("mpmc", func() batcher { return ring.NewMPMC[int](capacity) })
}

var ctx = context.Background()
