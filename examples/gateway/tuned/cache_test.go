package tuned

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
)

func TestCacheKeepsWhatIsUsed(t *testing.T) {
	c := newCache[int](3)
	c.Add("hot", 1)
	c.Add("hot", 2)
	for i := range 20 {
		c.Add(strconv.Itoa(i), i)
		if got, ok := c.Get("hot"); got != 2 || !ok {
			t.Fatalf("after %d others: got %d, %t", i+1, got, ok)
		}
	}
	if _, ok := c.Get("0"); ok {
		t.Error("the oldest unused entry is still there")
	}
}

func TestCacheStaysBounded(t *testing.T) {
	for _, size := range []int{1, 2, 16, 3*ringSize + 2} {
		c := newCache[int](size)
		var wg sync.WaitGroup
		for seed := range uint64(4) {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 5000 {
					n := random.IntN(3 * size)
					if got, ok := c.Get(strconv.Itoa(n)); ok && got != n {
						t.Errorf("key %d holds %d", n, got)
					} else if !ok || random.IntN(8) == 0 {
						c.Add(strconv.Itoa(n), n)
					}
				}
			})
		}
		wg.Wait()
		if c.entries.Len() != size {
			t.Errorf("%d entries, want %d", c.entries.Len(), size)
		}
		for i := range c.rings {
			for slot, e := range c.rings[i].Value.slots {
				if got, _ := c.entries.Load(e.key); got != e || e.slot != slot {
					t.Errorf("size %d: the ring and the map differ at slot %d", size, slot)
				}
			}
		}
	}
}
