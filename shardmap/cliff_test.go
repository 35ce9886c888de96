package shardmap

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"unsafe"
)

func TestSleeperIsOvertakenOnlyOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // so that the busy writer always comes back first
	synctest.Test(t, func(t *testing.T) {
		m, turns := New[int, int](), 0
		var served atomic.Bool
		for ; turns < 100 && !served.Load(); turns++ {
			m.Compute(1, func(int, bool) (int, Op) {
				if turns == 0 {
					go m.Compute(1, func(int, bool) (int, Op) { served.Store(true); return 0, Keep })
				}
				synctest.Wait()
				return 0, Keep
			})
		}
		if turns > 3 {
			t.Errorf("a busy writer had %d turns before the other had one", turns)
		}
	})
}

func TestEvictingWhatComesFirstKeepsListsShort(t *testing.T) {
	const size = 5000
	m := New[int, int]()
	for i := range 40 * size {
		if m.Store(i, i); m.Len() > size {
			m.Range(func(k, _ int) bool { m.Delete(k); return m.Len() > size*9/10 })
		}
	}
	table, steps := settled(m), 0
	for i := range table.groups {
		length, _ := table.list(i).Load().summary()
		steps += length * (length + 1) / 2
	}
	if mean := float64(steps) / float64(m.Len()); mean > 3 {
		t.Errorf("finding a key takes %.1f steps along a list", mean)
	}
}

// A Compute that never ends stalls the resize, and the keys near its own. Others
// are still written.
func TestWritersDoNotWaitForALargeResize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, release := New[int, int](WithCapacity(100_000)), make(chan struct{})
		old := m.firstTable()
		near := func(key int) bool { return old.index(hashKey(&old.hasher, key)) < chunk }
		stuck := -1
		for !near(stuck) {
			stuck--
		}
		go m.Compute(stuck, func(int, bool) (int, Op) { <-release; return 0, Keep })
		synctest.Wait()
		stored := 0
		for key := 0; stored < old.most*3/2; key++ {
			if started := old.resizing.Load(); !near(key) {
				m.Store(key, key)
				if stored++; !started && old.resizing.Load() {
					synctest.Wait() // for the goroutine to take the first chunk
				}
			}
		}
		visited := 0
		for range m.All() {
			visited++
		}
		if m.table.Load() != old || visited != stored {
			t.Errorf("visited %d of %d keys; the resize ended: %v", visited, stored, m.table.Load() != old)
		}
		close(release)
		if synctest.Wait(); m.table.Load() == old || m.Len() != stored {
			t.Errorf("the resize did not end, or left %d of %d keys", m.Len(), stored)
		}
	})
}

func TestRangeDuringLargeResizes(t *testing.T) {
	const stable, added = 60_000, 150_000
	m := New[int, int]()
	var done atomic.Int64
	var wg sync.WaitGroup
	wg.Go(func() {
		for i := range stable + added {
			m.Store(i, i)
			done.Store(int64(i + 1))
		}
	})
	for n := 0; n < stable+added; {
		n = int(done.Load())
		visits := make([]int8, stable+added)
		for k := range m.Keys() {
			visits[k]++
		}
		for k, v := range visits {
			if v > 1 || v == 0 && k < n {
				t.Fatalf("key %d of %d was visited %d times", k, n, v)
			}
		}
	}
	wg.Wait()
}

func TestSmallMapIsSmall(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(64))
	maps := make([]*Map[int, int], 1000)
	// The total also counts what the runtime allocates meanwhile, such as a
	// collector's worker for each P. That only ever adds, so the least is right.
	each := math.MaxInt
	for range 10 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for i := range maps {
			maps[i] = New[int, int]()
			maps[i].Store(1, 1)
		}
		runtime.ReadMemStats(&after)
		each = min(each, int(after.TotalAlloc-before.TotalAlloc)/len(maps))
	}
	if each > 512 || unsafe.Sizeof(table[int, int]{}) > 128 {
		t.Errorf("a map of one entry takes %d bytes, and its table %d", each, unsafe.Sizeof(table[int, int]{}))
	}
}
