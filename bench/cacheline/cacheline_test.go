// Package cacheline_test measures what padding gains, and what aligned allocation costs.
package cacheline_test

import (
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/hotline-go/hotline/cacheline"
)

// BenchmarkNeighbours gives each goroutine its own element of a slice.
func BenchmarkNeighbours(b *testing.B) {
	b.Run("impl=hotline", func(b *testing.B) {
		counters := make([]cacheline.Int64, runtime.GOMAXPROCS(0))
		addToOwn(b, func(i int32) *atomic.Int64 { return &counters[i].Int64 })
	})
	b.Run("impl=sync", func(b *testing.B) {
		counters := make([]atomic.Int64, runtime.GOMAXPROCS(0))
		addToOwn(b, func(i int32) *atomic.Int64 { return &counters[i] })
	})
}

func addToOwn(b *testing.B, counter func(int32) *atomic.Int64) {
	var started atomic.Int32
	b.RunParallel(func(pb *testing.PB) {
		for own := counter(started.Add(1) - 1); pb.Next(); {
			own.Add(1)
		}
	})
}

var sink *[3]int

func BenchmarkNew(b *testing.B) {
	b.Run("impl=hotline", func(b *testing.B) {
		for range b.N {
			sink = cacheline.New[[3]int]()
		}
	})
	b.Run("impl=builtin", func(b *testing.B) {
		for range b.N {
			sink = new([3]int)
		}
	})
	runtime.KeepAlive(sink)
}
