package percpu_test

import (
	"math/bits"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/hotline-go/hotline/bench/internal/measure"
	"github.com/hotline-go/hotline/percpu"
)

// BenchmarkQuietCounters adds to one of 100,000 counters at random.
func BenchmarkQuietCounters(b *testing.B) {
	const counters = 100_000
	next := func(dice uint64) (_, index uint64) {
		index, _ = bits.Mul64(dice, counters)
		return dice*6364136223846793005 + 1442695040888963407, index
	}
	ours, plain := make([]percpu.Counter, counters), make([]atomic.Int64, counters)
	b.Run("impl=hotline", func(b *testing.B) {
		measure.Split(b, runtime.GOMAXPROCS(0), func(_, n int) {
			for dice, i := next(rand.Uint64()); n > 0; dice, i = next(dice) {
				ours[i].Add(1)
				n--
			}
		})
	})
	b.Run("impl=sync", func(b *testing.B) {
		measure.Split(b, runtime.GOMAXPROCS(0), func(_, n int) {
			for dice, i := next(rand.Uint64()); n > 0; dice, i = next(dice) {
				plain[i].Add(1)
				n--
			}
		})
	})
}

// BenchmarkSize reports the memory of a value that one goroutine has used. Run it
// with -benchtime 1x.
func BenchmarkSize(b *testing.B) {
	b.Run("type=Counter", measure.Size(func() any { c := new(percpu.Counter); c.Add(1); return c }))
	b.Run("type=RWMutex", measure.Size(func() any { m := new(percpu.RWMutex); m.RUnlock(m.RLock()); return m }))
	b.Run("type=Value", measure.Size(func() any { v := new(percpu.Value[int]); v.Update(func(*int) {}); return v }))
}
