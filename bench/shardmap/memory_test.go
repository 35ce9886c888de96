package shardmap_test

import (
	"runtime"
	"testing"

	"github.com/hotline-go/hotline/bench/internal/measure"
	"github.com/hotline-go/hotline/shardmap"
	"github.com/puzpuzpuz/xsync/v4"
)

// BenchmarkMemory reports the least and the greatest ratio of shardmap's live
// heap to xsync's as both grow from 1,000 to 64,000 entries, which takes each
// through every stage between two resizes. Run it with -benchtime 1x.
func BenchmarkMemory(b *testing.B) {
	b.Run("entry=int,int", memoryRatio[int, int](intKey))
	b.Run("entry=string,int", memoryRatio[string, int](stringKey))
	b.Run("entry=string,string", memoryRatio[string, string](stringKey))
	b.Run("entry=int,64-bytes", memoryRatio[int, [8]int](intKey))
}

func memoryRatio[K comparable, V any](key func(int) K) func(*testing.B) {
	return func(b *testing.B) {
		keys := largeKeys(b, 64000, key)
		ours := heapAsItGrows(keys, func() func(K, V) { return shardmap.New[K, V]().Store })
		theirs := heapAsItGrows(keys, func() func(K, V) { return xsync.NewMap[K, V]().Store })
		least, most := ours[0]/theirs[0], 0.0
		for i := range ours {
			least, most = min(least, ours[i]/theirs[i]), max(most, ours[i]/theirs[i])
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(least, "least-ratio")
		b.ReportMetric(most, "greatest-ratio")
	}
}

func heapAsItGrows[K comparable, V any](keys []K, newMap func() func(K, V)) []float64 {
	var value V
	for range 8 { // What is made once for each type and size is not the map's, and sizes vary.
		warm := newMap()
		for _, key := range keys {
			settle(func() { warm(key, value) })
		}
	}
	sizes := make([]float64, 0, 100)
	empty := measure.LiveHeap()
	store, next := newMap(), 1000
	for i, key := range keys {
		if settle(func() { store(key, value) }); i+1 == next {
			sizes = append(sizes, measure.LiveHeap()-empty)
			next += next / 16
		}
	}
	runtime.KeepAlive(keys)
	return sizes
}
