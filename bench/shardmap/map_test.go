// Package shardmap_test compares shardmap.Map with xsync.Map and sync.Map.
package shardmap_test

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/hotline-go/hotline/shardmap"
	"github.com/puzpuzpuz/xsync/v4"
)

// A workload picks keys uniformly. What is not a read is a store or a delete,
// with equal odds.
type workload[K comparable] struct {
	keys  []K
	reads share
}

type op int

const (
	load op = iota
	store
	remove
)

// dice are one goroutine's random stream, cheap enough to hide little.
type dice uint64

func firstDice() dice     { return dice(rand.Uint64()) }
func (d dice) next() dice { return d*6364136223846793005 + 1442695040888963407 }

// pick returns a key's index and what to do with it.
func (d dice) pick(keys int, reads share) (int, op) {
	i, rest := bits.Mul64(uint64(d), uint64(keys))
	if roll := share(rest >> 40); roll >= reads {
		return int(i), store + op(roll&1)
	}
	return int(i), load
}

// A share is a part of 1<<24.
type share uint32

func percent(n int) share { return share(n << 24 / 100) }

// prepare stores every key. Under writes, half of the keys are present in the
// long run, so it then deletes half: the result does not depend on b.N.
func (w workload[K]) prepare(store func(K, int), remove func(K)) {
	for i, key := range w.keys {
		store(key, i)
	}
	for _, key := range w.keys {
		if w.reads < percent(100) && rand.IntN(2) == 0 {
			remove(key)
		}
	}
	runtime.GC()
}

// Each contender has a loop of its own, so that none pays for an indirect call.

func ours[K comparable](w workload[K]) func(*testing.PB) {
	m := shardmap.New[K, int]()
	w.prepare(m.Store, m.Delete)
	return func(pb *testing.PB) {
		sum := 0
		for dice := firstDice(); pb.Next(); dice = dice.next() {
			switch i, op := dice.pick(len(w.keys), w.reads); op {
			case load:
				v, _ := m.Load(w.keys[i])
				sum += v
			case store:
				m.Store(w.keys[i], int(dice))
			default:
				m.Delete(w.keys[i])
			}
		}
		runtime.KeepAlive(sum)
	}
}

func xsyncMap[K comparable](w workload[K]) func(*testing.PB) {
	m := xsync.NewMap[K, int]()
	w.prepare(m.Store, m.Delete)
	return func(pb *testing.PB) {
		sum := 0
		for dice := firstDice(); pb.Next(); dice = dice.next() {
			switch i, op := dice.pick(len(w.keys), w.reads); op {
			case load:
				v, _ := m.Load(w.keys[i])
				sum += v
			case store:
				m.Store(w.keys[i], int(dice))
			default:
				m.Delete(w.keys[i])
			}
		}
		runtime.KeepAlive(sum)
	}
}

func syncMap[K comparable](w workload[K]) func(*testing.PB) {
	m := new(sync.Map)
	w.prepare(func(k K, v int) { m.Store(k, v) }, func(k K) { m.Delete(k) })
	return func(pb *testing.PB) {
		sum := 0
		for dice := firstDice(); pb.Next(); dice = dice.next() {
			switch i, op := dice.pick(len(w.keys), w.reads); op {
			case load:
				v, _ := m.Load(w.keys[i])
				n, _ := v.(int)
				sum += n
			case store:
				m.Store(w.keys[i], int(dice))
			default:
				m.Delete(w.keys[i])
			}
		}
		runtime.KeepAlive(sum)
	}
}

func intKey(i int) int { return i }

func stringKey(i int) string { return fmt.Sprintf("customer/%d/profile", i) }

func makeKeys[K any](n int, key func(int) K) []K {
	keys := make([]K, n)
	for i := range keys {
		keys[i] = key(i)
	}
	return keys
}

// largeKeys is makeKeys, but skips the benchmark under -short if n is large.
func largeKeys[K any](b *testing.B, n int, key func(int) K) []K {
	if testing.Short() && n > 1000 {
		b.Skip("too large for -short")
	}
	return makeKeys(n, key)
}

func BenchmarkMap(b *testing.B) {
	b.Run("key=int", func(b *testing.B) { benchmarkSizes(b, intKey) })
	b.Run("key=string", func(b *testing.B) { benchmarkSizes(b, stringKey) })
}

func benchmarkSizes[K comparable](b *testing.B, key func(int) K) {
	for _, size := range []int{1000, 1000000} {
		b.Run(fmt.Sprint("size=", size), func(b *testing.B) {
			keys := largeKeys(b, size, key)
			for _, reads := range []int{100, 99, 90, 75} {
				b.Run(fmt.Sprint("reads=", reads), func(b *testing.B) { compare(b, workload[K]{keys, percent(reads)}) })
			}
		})
	}
}

// BenchmarkOtherKeys covers keys that take the map's slower paths.
func BenchmarkOtherKeys(b *testing.B) {
	type point struct{ x, y int }
	b.Run("key=struct", func(b *testing.B) {
		compare(b, workload[point]{makeKeys(1000, func(i int) point { return point{i, -i} }), percent(99)})
	})
	b.Run("key=two-strings", func(b *testing.B) {
		type route struct{ method, path string }
		compare(b, workload[route]{makeKeys(1000, func(i int) route { return route{"GET", stringKey(i)} }), percent(99)})
	})
	b.Run("key=48-byte-string", func(b *testing.B) {
		compare(b, workload[string]{makeKeys(1000, func(i int) string { return fmt.Sprintf("%048d", i) }), percent(99)})
	})
	b.Run("key=100-byte-string", func(b *testing.B) {
		compare(b, workload[string]{makeKeys(1000, func(i int) string { return fmt.Sprintf("%0100d", i) }), percent(99)})
	})
	b.Run("key=64-byte-array", func(b *testing.B) {
		compare(b, workload[[8]int]{makeKeys(1000, func(i int) [8]int { return [8]int{i} }), percent(99)})
	})
}

func compare[K comparable](b *testing.B, w workload[K]) {
	run := func(name string, build func(workload[K]) func(*testing.PB)) {
		body := sync.OnceValue(func() func(*testing.PB) { return build(w) })
		b.Run("impl="+name, func(b *testing.B) {
			loop := body()
			b.ResetTimer()
			b.RunParallel(loop)
		})
	}
	run("hotline", ours[K])
	run("xsync", xsyncMap[K])
	run("sync", syncMap[K])
}
