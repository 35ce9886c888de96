// Package pool compares package pool with sync.Pool and bytebufferpool.
package pool

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/hotline-go/hotline/pool"
	"github.com/hotline-go/hotline/ring"
	"github.com/valyala/bytebufferpool"
)

// An object fills whole lines, so that sync.Pool's suffer no false sharing either.
type object struct {
	n int
	_ [248]byte
}

func newSyncPool() *sync.Pool { return &sync.Pool{New: func() any { return new(object) }} }

// parallel splits b.N among one goroutine a CPU. It is RunParallel without the
// cost of PB.Next, which would be a tenth of what is measured.
func parallel(b *testing.B, name string, loop func(n int)) {
	b.Run("impl="+name, func(b *testing.B) {
		b.ReportAllocs()
		procs := runtime.GOMAXPROCS(0)
		var wg sync.WaitGroup
		for i := range procs {
			wg.Go(func() { loop((b.N + i) / procs) })
		}
		wg.Wait()
	})
}

func BenchmarkGetPut(b *testing.B) {
	std, ours := newSyncPool(), pool.New[object]()
	parallel(b, "sync", func(n int) {
		for range n {
			x := std.Get().(*object)
			x.n++
			std.Put(x)
		}
	})
	parallel(b, "pool", func(n int) {
		for range n {
			x := ours.Get()
			x.n++
			ours.Put(x)
		}
	})
}

// BenchmarkHoldEight gets eight objects before it puts them.
func BenchmarkHoldEight(b *testing.B) {
	std, ours := newSyncPool(), pool.New[object]()
	parallel(b, "sync", func(n int) {
		var held [8]*object
		for range n {
			for i := range held {
				held[i] = std.Get().(*object)
			}
			for _, x := range &held {
				std.Put(x)
			}
		}
	})
	parallel(b, "pool", func(n int) {
		var held [8]*object
		for range n {
			for i := range held {
				held[i] = ours.Get()
			}
			for _, x := range &held {
				ours.Put(x)
			}
		}
	})
}

func BenchmarkBuffers(b *testing.B) {
	text := []byte("GET /index.html HTTP/1.1\r\nHost: example.com\r\n\r\n")
	peer, ours := new(bytebufferpool.Pool), pool.NewBuffers()
	parallel(b, "bytebufferpool", func(n int) {
		for range n {
			buf := peer.Get()
			buf.B = append(buf.B, text...)
			peer.Put(buf)
		}
	})
	parallel(b, "pool", func(n int) {
		for range n {
			ours.Put(append(ours.Get(len(text))[:0], text...))
		}
	})
}

// each runs the benchmark with both object pools, called through func values.
func each(b *testing.B, run func(b *testing.B, get func() *object, put func(*object))) {
	b.Run("impl=sync", func(b *testing.B) {
		p := newSyncPool()
		run(b, func() *object { return p.Get().(*object) }, func(x *object) { p.Put(x) })
	})
	b.Run("impl=pool", func(b *testing.B) {
		p := pool.New[object]()
		run(b, p.Get, p.Put)
	})
}

// BenchmarkHandOver has one goroutine get each object and another put it.
func BenchmarkHandOver(b *testing.B) {
	each(b, func(b *testing.B, get func() *object, put func(*object)) {
		ctx, q := context.Background(), ring.NewSPSC[*object](1024)
		go func() {
			defer q.Close()
			for i := range b.N {
				x := get()
				x.n = i
				_ = q.Push(ctx, x)
			}
		}()
		for x, err := q.Pop(ctx); err == nil; x, err = q.Pop(ctx) {
			x.n++
			put(x)
		}
	})
}

// BenchmarkCold cycles through 50 MB of objects in random order, so that each
// has left the cache when it is next used. It shows the effect of prefetching.
func BenchmarkCold(b *testing.B) {
	each(b, func(b *testing.B, get func() *object, put func(*object)) {
		all := make([]*object, 200_000)
		for i := range all {
			all[i] = get()
		}
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
		b.ResetTimer()
		for left := b.N; left > 0; left -= len(all) {
			batch := all[:min(left, len(all))]
			for _, x := range batch {
				put(x)
			}
			for i := range batch {
				batch[i] = get()
				batch[i].n++
			}
		}
	})
}

// BenchmarkMiss gets from an empty pool.
func BenchmarkMiss(b *testing.B) {
	each(b, func(b *testing.B, get func() *object, _ func(*object)) {
		for b.Loop() {
			get().n++
		}
	})
}
