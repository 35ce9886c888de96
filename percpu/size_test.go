package percpu

import (
	"runtime"
	"sync"
	"testing"
	"unsafe"

	"github.com/hotline-go/hotline/internal/procpin"
)

func TestSmallUntilContended(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var c Counter
	var mu RWMutex
	var v Value[int]
	for range 10_000 {
		c.Add(1)
		mu.RUnlock(mu.RLock())
		v.Update(func(*int) {})
	}
	if c.cells.Cells() != nil || mu.readers.Cells() != nil || v.shards.Cells() != nil {
		t.Error("one processor alone made a value spread")
	}
	if a, b := unsafe.Sizeof(c), unsafe.Sizeof(mu); a > 64 || b > 64 {
		t.Errorf("a Counter takes %d bytes and an RWMutex %d", a, b)
	}
}

// The test times out if they never do.
func TestContendedValuesSpread(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var c Counter
	var mu RWMutex
	var v Value[int]
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for c.cells.Cells() == nil {
				c.Add(1)
			}
			for mu.mode.Load() != spread {
				mu.RUnlock(mu.RLock())
			}
			for v.shards.Cells() == nil {
				v.Update(func(*int) {})
			}
		})
	}
	wg.Wait()
	if c.Load() < procpin.HeatEvery {
		t.Errorf("the counter spread after %d adds", c.Load())
	}
}

// The model engine's tests check that it finds nothing here.
func BenchmarkContended(b *testing.B) {
	var v struct {
		count Counter
		mu    RWMutex
		sum   Value[int]
	}
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			v.count.Add(1)
			v.mu.RUnlock(v.mu.RLock())
			v.sum.Update(func(n *int) { *n++ })
		}
	})
}
