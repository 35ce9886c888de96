package shardmap_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/hotline-go/hotline/bench/internal/measure"
	"github.com/hotline-go/hotline/shardmap"
	"github.com/puzpuzpuz/xsync/v4"
)

// BenchmarkFill grows a map from empty on one goroutine. It reports the time
// and the live heap for each entry, not counting the bytes of string keys.
func BenchmarkFill(b *testing.B) {
	b.Run("key=int", func(b *testing.B) { benchmarkFill(b, intKey) })
	b.Run("key=string", func(b *testing.B) { benchmarkFill(b, stringKey) })
}

func benchmarkFill[K comparable](b *testing.B, key func(int) K) {
	// 480,000 is just short of where xsync.Map doubles, and is its best case.
	for _, size := range []int{1000, 480000, 1000000} {
		b.Run(fmt.Sprint("size=", size), func(b *testing.B) {
			keys := largeKeys(b, size, key)
			b.Run("impl=hotline", fill(keys, func() func(K, int) { return shardmap.New[K, int]().Store }))
			b.Run("impl=xsync", fill(keys, func() func(K, int) { return xsync.NewMap[K, int]().Store }))
			b.Run("impl=sync", fill(keys, func() func(K, int) {
				m := new(sync.Map)
				return func(k K, v int) { m.Store(k, v) }
			}))
		})
	}
}

// settle calls f, and waits for any goroutine that it leaves resizing a map.
func settle(f func()) {
	before := runtime.NumGoroutine()
	for f(); runtime.NumGoroutine() > before; {
		runtime.Gosched()
	}
}

func fill[K comparable](keys []K, newMap func() (store func(K, int))) func(*testing.B) {
	return func(b *testing.B) {
		var store func(K, int)
		for range b.N {
			store = newMap()
			settle(func() {
				for i, key := range keys {
					store(key, i)
				}
			})
		}
		b.StopTimer()
		withMap := measure.LiveHeap()
		runtime.KeepAlive(store)
		b.ReportMetric((withMap-measure.LiveHeap())/float64(len(keys)), "B/entry")
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(keys)), "ns/op")
	}
}
