// Package measure holds what the benchmarks of several packages share.
package measure

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"
)

// Busy keeps the CPU for d.
func Busy(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
	}
}

// Split shares b.N operations among some goroutines, and waits for them.
func Split(b *testing.B, goroutines int, loop func(g, n int)) {
	var wg sync.WaitGroup
	for g := range goroutines {
		wg.Go(func() { loop(g, (b.N+g)/goroutines) })
	}
	wg.Wait()
}

// Calls is Split for calls of f, and reports their tail.
func Calls(b *testing.B, goroutines int, f func(i int)) {
	times := make([][]time.Duration, goroutines)
	for g := range times {
		times[g] = make([]time.Duration, (b.N+g)/goroutines)
	}
	b.ResetTimer()
	Split(b, goroutines, func(g, n int) {
		for i := range n {
			start := time.Now()
			f(i)
			times[g][i] = time.Since(start)
		}
	})
	b.StopTimer()
	Tail(b, slices.Concat(times...))
}

// Tail reports the 99th percentile and the greatest of some times.
func Tail(b *testing.B, times []time.Duration) {
	if len(times) > 0 {
		slices.Sort(times)
		b.ReportMetric(float64(times[len(times)*99/100]), "p99-ns")
		b.ReportMetric(float64(times[len(times)-1]), "worst-ns")
	}
}

// LiveHeap returns the bytes in use.
func LiveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the sync.Pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// Size is a benchmark of the memory that one value takes at GOMAXPROCS 64.
func Size(create func() any) func(*testing.B) {
	return func(b *testing.B) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(64))
		values := make([]any, 10_000)
		before := LiveHeap()
		for i := range values {
			values[i] = create()
		}
		b.ReportMetric((LiveHeap()-before)/float64(len(values)), "B/value")
		b.ReportMetric(0, "ns/op")
		runtime.KeepAlive(values)
	}
}
