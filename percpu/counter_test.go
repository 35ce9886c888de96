package percpu

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hotline-go/hotline/internal/testutil/proctest"
)

func TestCounter(t *testing.T) {
	var c Counter
	if c.Load() != 0 || c.Reset() != 0 {
		t.Error("the zero Counter is not 0")
	}
	c.Add(5)
	c.Add(-7)
	if got, taken := c.Load(), c.Reset(); got != -2 || taken != -2 || c.Load() != 0 {
		t.Errorf("Load gave %d, Reset %d, and then Load %d", got, taken, c.Load())
	}
	c.Add(math.MaxInt64)
	c.Add(1)
	if got := c.Load(); got != math.MinInt64 {
		t.Errorf("wrapped to %d", got)
	}
	if n := testing.AllocsPerRun(100, func() { c.Add(1); c.Load() }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestCounterLosesNothing(t *testing.T) {
	proctest.Vary(t)
	const workers, adds = 8, 100000
	var steady, drained Counter
	var taken atomic.Int64
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			var last int64
			for i := range int64(adds) {
				steady.Add(1)
				drained.Add(1)
				if i%500 != 0 {
					continue
				}
				taken.Add(drained.Reset())
				if now := steady.Load(); now < last || now <= i {
					t.Errorf("after %d adds of its own, a goroutine saw %d and then %d", i+1, last, now)
				} else {
					last = now
				}
				runtime.Gosched()
			}
		})
	}
	wg.Wait()
	if a, b := steady.Load(), taken.Load()+drained.Load(); a != workers*adds || b != a {
		t.Errorf("counted %d, and %d through Reset; want %d", a, b, workers*adds)
	}
}

func TestCounterSurvivesMoreProcessors(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var c Counter
	c.cells.Grow(0)
	c.Add(1)
	runtime.GOMAXPROCS(8)
	var adds atomic.Int64
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for len(c.cells.Cells()) == 1 {
				c.Add(1)
				adds.Add(1)
			}
		})
	}
	wg.Wait()
	if got := c.Load(); got != 1+adds.Load() {
		t.Errorf("counted %d of %d", got, 1+adds.Load())
	}
}

// A panic while pinned would end the process instead.
func TestNilCounterPanicsRecoverably(t *testing.T) {
	if proctest.Panic(func() { (*Counter)(nil).Add(1) }) == "" {
		t.Error("no panic")
	}
}
