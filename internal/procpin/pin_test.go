package procpin

import (
	"runtime"
	"sync"
	"testing"
)

// Plain increments lose updates, and fail under -race, unless an index is exclusive.
func TestIndexIsExclusive(t *testing.T) {
	const workers, rounds = 8, 20000
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var slots [1024]int
	var wg sync.WaitGroup
	for range workers {
		wg.Go(func() {
			for range rounds {
				id := Pin()
				slots[id]++
				Unpin(id)
			}
		})
	}
	wg.Wait()
	sum := 0
	for _, n := range slots {
		sum += n
	}
	if sum != workers*rounds {
		t.Errorf("counted %d increments, want %d", sum, workers*rounds)
	}
}
