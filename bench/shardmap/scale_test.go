package shardmap_test

import (
	"sync/atomic"
	"testing"

	"github.com/hotline-go/hotline/shardmap"
)

// These have no peer in them, so that `hotline test -engine model` sees only
// this library: BENCHMARKS.md has the command.

const scaleKeys = 1000

func BenchmarkScaleLoad(b *testing.B) {
	b.Run("key=int", func(b *testing.B) { scale(b, workload[int]{makeKeys(scaleKeys, intKey), percent(100)}) })
	b.Run("key=string", func(b *testing.B) { scale(b, workload[string]{makeKeys(scaleKeys, stringKey), percent(100)}) })
}

func BenchmarkScaleMixed(b *testing.B) {
	scale(b, workload[int]{makeKeys(scaleKeys, intKey), percent(90)})
}

func scale[K comparable](b *testing.B, w workload[K]) {
	loop := ours(w)
	b.ResetTimer()
	b.RunParallel(loop)
}

// BenchmarkScaleOwnKey has each goroutine write a key that no other uses.
func BenchmarkScaleOwnKey(b *testing.B) {
	m := shardmap.New[int64, int](shardmap.WithCapacity(scaleKeys))
	var keys atomic.Int64
	b.RunParallel(func(pb *testing.PB) {
		for key := keys.Add(1); pb.Next(); {
			m.Store(key, 1)
			m.Delete(key)
		}
	})
}

func BenchmarkScaleReplicatedLoad(b *testing.B) {
	m := shardmap.NewReplicated[int, int]()
	for i := range scaleKeys {
		m.Store(i, i)
	}
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for dice := firstDice(); pb.Next(); dice = dice.next() {
			key, _ := dice.pick(scaleKeys, percent(100))
			if value, _ := m.Load(key); value != key {
				b.Errorf("key %d holds %d", key, value)
			}
		}
	})
}
