// Package percpu_test compares percpu's types with xsync's and the standard library's.
package percpu_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/percpu"
	"github.com/puzpuzpuz/xsync/v4"
)

func BenchmarkCounter(b *testing.B) {
	b.Run("impl=hotline", func(b *testing.B) {
		var c percpu.Counter
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				c.Add(1)
			}
		})
		checkTotal(b, c.Load())
	})
	b.Run("impl=xsync", func(b *testing.B) {
		c := xsync.NewCounter()
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				c.Add(1)
			}
		})
		checkTotal(b, c.Value())
	})
	b.Run("impl=sync", func(b *testing.B) {
		var c cacheline.Int64
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				c.Add(1)
			}
		})
		checkTotal(b, c.Load())
	})
}

func checkTotal(b *testing.B, total int64) {
	if total != int64(b.N) {
		b.Fatalf("counted %d of %d", total, b.N)
	}
}

func BenchmarkValue(b *testing.B) {
	type stats struct{ count, sum int64 }
	b.Run("impl=hotline", func(b *testing.B) {
		var v percpu.Value[stats]
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				v.Update(func(s *stats) { s.count++; s.sum += 3 })
			}
		})
	})
	b.Run("impl=sync", func(b *testing.B) {
		v := cacheline.New[struct {
			sync.Mutex
			stats
		}]()
		b.RunParallel(func(pb *testing.PB) {
			for pb.Next() {
				v.Lock()
				v.count++
				v.sum += 3
				v.Unlock()
			}
		})
	})
}

// A schedule makes one operation in every period a write.
type schedule struct{ period, left int }

func newSchedule(period int) schedule { return schedule{period, 1 + rand.IntN(period)} }

func (s *schedule) write() bool {
	if s.left--; s.left > 0 {
		return false
	}
	s.left = s.period
	return true
}

// BenchmarkRWMutex guards one word, so that the lock is all that is timed.
func BenchmarkRWMutex(b *testing.B) {
	for _, c := range []struct {
		writes string
		period int
	}{{"0%", 1<<31 - 1}, {"0.01%", 10000}, {"1%", 100}, {"12%", 8}} {
		b.Run(fmt.Sprint("writes=", c.writes), func(b *testing.B) { compareLocks(b, c.period) })
	}
}

func compareLocks(b *testing.B, period int) {
	guarded := cacheline.New[int]()
	b.Run("impl=hotline", func(b *testing.B) {
		var mu percpu.RWMutex
		b.RunParallel(func(pb *testing.PB) {
			for s := newSchedule(period); pb.Next(); {
				if s.write() {
					mu.Lock()
					*guarded++
					mu.Unlock()
					continue
				}
				t := mu.RLock()
				read(b, guarded)
				mu.RUnlock(t)
			}
		})
	})
	b.Run("impl=xsync", func(b *testing.B) {
		mu := xsync.NewRBMutex()
		b.RunParallel(func(pb *testing.PB) {
			for s := newSchedule(period); pb.Next(); {
				if s.write() {
					mu.Lock()
					*guarded++
					mu.Unlock()
					continue
				}
				t := mu.RLock()
				read(b, guarded)
				mu.RUnlock(t)
			}
		})
	})
	b.Run("impl=sync", func(b *testing.B) {
		mu := cacheline.New[sync.RWMutex]()
		b.RunParallel(func(pb *testing.PB) {
			for s := newSchedule(period); pb.Next(); {
				if s.write() {
					mu.Lock()
					*guarded++
					mu.Unlock()
					continue
				}
				mu.RLock()
				read(b, guarded)
				mu.RUnlock()
			}
		})
	})
}

// read is a load that the compiler cannot drop.
func read(b *testing.B, guarded *int) {
	if *guarded < 0 {
		b.Fail()
	}
}
