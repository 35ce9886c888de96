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

// BenchmarkRange reports the time for each entry.
func BenchmarkRange(b *testing.B) {
	withEach(b, func(b *testing.B, m anyMap[int, int]) {
		for i := range 1 << 17 {
			m.store(i, i)
		}
		visits := 0
		for b.Loop() {
			m.visit(func(int, int) bool { visits++; return true })
		}
		b.ReportMetric(float64(b.Elapsed())/float64(visits), "ns/op")
	})
}

// BenchmarkFillAndEmpty stores 1,000 keys and deletes them, again and again.
func BenchmarkFillAndEmpty(b *testing.B) {
	withEach(b, func(b *testing.B, m anyMap[int, int]) {
		for i := range b.N {
			if key := i % 1000; i/1000%2 == 0 {
				m.store(key, i)
			} else {
				m.remove(key)
			}
		}
	})
}

// BenchmarkSmallNew makes a map and stores eight keys.
func BenchmarkSmallNew(b *testing.B) {
	run := func(name string, newMap func() func(int, int)) {
		b.Run("impl="+name, func(b *testing.B) {
			for b.Loop() {
				store := newMap()
				for i := range 8 {
					store(i, i)
				}
			}
		})
	}
	run("hotline", func() func(int, int) { return shardmap.New[int, int]().Store })
	run("xsync", func() func(int, int) { return xsync.NewMap[int, int]().Store })
	run("sync", func() func(int, int) { m := new(sync.Map); return func(k, v int) { m.Store(k, v) } })
}

// BenchmarkHotKey has every goroutine compute on one key.
func BenchmarkHotKey(b *testing.B) {
	for _, goroutines := range []int{2, 256} {
		b.Run(fmt.Sprint("goroutines=", goroutines), func(b *testing.B) {
			withCompute(b, func(b *testing.B, m anyMap[int, int]) {
				measure.Split(b, goroutines, func(_, n int) {
					for range n {
						m.update(7, func(n int) int { return n + 1 })
					}
				})
			})
		})
	}
}

// BenchmarkOverwrite stores values that are too wide to be changed in place.
func BenchmarkOverwrite(b *testing.B) {
	b.Run("value=string", overwrite(makeKeys(1<<14, stringKey), "value"))
	b.Run("value=256-bytes", overwrite(makeKeys(1<<14, intKey), [32]int{}))
}

func overwrite[K comparable, V any](keys []K, value V) func(*testing.B) {
	return func(b *testing.B) {
		withEach(b, func(b *testing.B, m anyMap[K, V]) {
			for _, key := range keys {
				m.store(key, value)
			}
			b.ResetTimer()
			measure.Split(b, runtime.GOMAXPROCS(0), func(_, n int) {
				for dice := firstDice(); n > 0; dice, n = dice.next(), n-1 {
					i, _ := dice.pick(len(keys), 0)
					m.store(keys[i], value)
				}
			})
		})
	}
}
