package shardmap_test

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hotline-go/hotline/bench/internal/measure"
	"github.com/hotline-go/hotline/shardmap"
	"github.com/puzpuzpuz/xsync/v4"
)

// An anyMap is called through func values, which costs every map the same.
type anyMap[K comparable, V any] struct {
	store  func(K, V)
	load   func(K) (V, bool)
	remove func(K)
	visit  func(func(K, V) bool)
	clear  func()
	update func(K, func(V) V) // nil for sync.Map
}

func newOurs[K comparable, V any]() anyMap[K, V] {
	m := shardmap.New[K, V]()
	return anyMap[K, V]{m.Store, m.Load, m.Delete, m.Range, m.Clear, func(k K, f func(V) V) {
		m.Compute(k, func(v V, _ bool) (V, shardmap.Op) { return f(v), shardmap.Update })
	}}
}

func newXsync[K comparable, V any]() anyMap[K, V] {
	m := xsync.NewMap[K, V]()
	return anyMap[K, V]{m.Store, m.Load, m.Delete, m.Range, m.Clear, func(k K, f func(V) V) {
		m.Compute(k, func(v V, _ bool) (V, xsync.ComputeOp) { return f(v), xsync.UpdateOp })
	}}
}

func newSync[K comparable, V any]() anyMap[K, V] {
	m := new(sync.Map)
	return anyMap[K, V]{
		store: func(k K, v V) { m.Store(k, v) },
		load: func(k K) (V, bool) {
			found, _ := m.Load(k)
			v, ok := found.(V)
			return v, ok
		},
		remove: func(k K) { m.Delete(k) },
		visit:  func(f func(K, V) bool) { m.Range(func(k, v any) bool { return f(k.(K), v.(V)) }) },
		clear:  m.Clear,
	}
}

// withCompute runs a benchmark on a new map of each kind that has Compute.
func withCompute[K comparable, V any](b *testing.B, run func(*testing.B, anyMap[K, V])) {
	b.Run("impl=hotline", func(b *testing.B) { run(b, newOurs[K, V]()) })
	b.Run("impl=xsync", func(b *testing.B) { run(b, newXsync[K, V]()) })
}

func withEach[K comparable, V any](b *testing.B, run func(*testing.B, anyMap[K, V])) {
	withCompute(b, run)
	b.Run("impl=sync", func(b *testing.B) { run(b, newSync[K, V]()) })
}

// hog keeps computing on key -1, for 20 µs at a time, until the benchmark ends.
func hog(b *testing.B, m anyMap[int, int]) {
	var stop atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		for !stop.Load() {
			m.update(-1, func(n int) int { measure.Busy(20 * time.Microsecond); return n })
		}
	})
	b.Cleanup(func() { stop.Store(true); wg.Wait() })
	time.Sleep(time.Millisecond)
}

// BenchmarkCliffBusyKey now and then writes a key that another goroutine keeps computing on.
func BenchmarkCliffBusyKey(b *testing.B) {
	withCompute(b, func(b *testing.B, m anyMap[int, int]) {
		hog(b, m)
		var waits []time.Duration
		for b.Loop() {
			time.Sleep(time.Millisecond)
			start := time.Now()
			m.store(-1, 0)
			waits = append(waits, time.Since(start))
		}
		measure.Tail(b, waits)
	})
}

// BenchmarkCliffBusyResize adds 50,000 other keys meanwhile.
func BenchmarkCliffBusyResize(b *testing.B) {
	withCompute(b, func(b *testing.B, m anyMap[int, int]) {
		hog(b, m)
		measure.Calls(b, 1, func(i int) {
			if i%50_000 == 0 {
				m.clear()
			}
			m.store(i, i)
		})
	})
}

// BenchmarkCliffGrow adds b.N keys. Run it with -benchtime 2000000x.
func BenchmarkCliffGrow(b *testing.B) {
	withEach(b, func(b *testing.B, m anyMap[int, int]) { measure.Calls(b, 1, func(i int) { m.store(i, i) }) })
}

// BenchmarkCliffEvict loads from a cache of 10,000 keys that evicts whatever
// Range yields first, when it has just filled and after long use.
func BenchmarkCliffEvict(b *testing.B) {
	for name, inserts := range map[string]int{"new": 10_000, "used": 500_000} {
		b.Run("cache="+name, func(b *testing.B) {
			withEach(b, func(b *testing.B, m anyMap[int, int]) {
				n, keys := 0, []int(nil)
				for i := range inserts {
					m.store(i, i)
					if n++; n > 10_000 {
						m.visit(func(k, _ int) bool { m.remove(k); n--; return n > 9000 })
					}
				}
				m.visit(func(k, _ int) bool { keys = append(keys, k); return true })
				slices.Sort(keys)
				for dice := firstDice(); b.Loop(); dice = dice.next() {
					i, _ := dice.pick(len(keys), percent(100))
					m.load(keys[i])
				}
			})
		})
	}
}

// BenchmarkSize reports the memory of a map with one entry. Run it with -benchtime 1x.
func BenchmarkSize(b *testing.B) {
	b.Run("impl=hotline", measure.Size(func() any { m := shardmap.New[int, int](); m.Store(1, 1); return m }))
	b.Run("impl=xsync", measure.Size(func() any { m := xsync.NewMap[int, int](); m.Store(1, 1); return m }))
	b.Run("impl=sync", measure.Size(func() any { m := new(sync.Map); m.Store(1, 1); return m }))
}
