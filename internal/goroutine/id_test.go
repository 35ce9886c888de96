package goroutine

import (
	"runtime"
	"testing"
)

// deep calls ID on a stack that has had to grow, and so to move.
func deep(frames int) uint64 {
	if frames == 0 {
		runtime.Gosched()
		return ID()
	}
	return deep(frames - 1)
}

func TestIDIsStableAndUnique(t *testing.T) {
	const goroutines = 100
	ids := make(chan [2]uint64)
	for range goroutines {
		go func() {
			ids <- [2]uint64{ID(), deep(2000)}
			<-t.Context().Done()
		}()
	}
	seen := map[uint64]bool{ID(): true}
	for range goroutines {
		id := <-ids
		if id[0] != id[1] || seen[id[0]] {
			t.Fatalf("a goroutine had IDs %v; seen before: %v", id, seen[id[0]])
		}
		seen[id[0]] = true
	}
}
