package tuned

import (
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/shardmap"
)

// ringSize is about how many entries share a ring. Keys fall unevenly, so smaller
// rings would evict while others have room.
const ringSize = 256

// A cache is a bounded map whose reads take no lock. It evicts by the CLOCK
// algorithm: a hit marks its entry, and a hand goes round that clears the marks
// until it meets an entry without one.
type cache[V any] struct {
	entries shardmap.Map[string, *entry[V]]
	seed    maphash.Seed
	rings   []cacheline.Padded[ring[V]]
}

// A ring holds the entries whose keys hash to it.
type ring[V any] struct {
	mu    sync.Mutex
	slots []*entry[V] // its capacity is the bound
	hand  int
}

type entry[V any] struct {
	key   string
	value V
	slot  int // in the ring
	used  atomic.Bool
}

func newCache[V any](size int) *cache[V] {
	n := max(1, size/ringSize)
	c := &cache[V]{seed: maphash.MakeSeed(), rings: make([]cacheline.Padded[ring[V]], n)}
	for i := range n {
		c.rings[i].Value.slots = make([]*entry[V], 0, (size+i)/n)
	}
	return c
}

func (c *cache[V]) Get(key string) (value V, ok bool) {
	e, ok := c.entries.Load(key)
	if !ok {
		return value, false
	}
	if !e.used.Load() { // Storing each time would make a popular entry's line hot.
		e.used.Store(true)
	}
	return e.value, true
}

func (c *cache[V]) Add(key string, value V) {
	e := &entry[V]{key: key, value: value}
	r := &c.rings[maphash.String(c.seed, key)%uint64(len(c.rings))].Value
	r.mu.Lock()
	defer r.mu.Unlock()
	if old, ok := c.entries.Load(key); ok {
		e.slot = old.slot
		e.used.Store(true)
	} else if len(r.slots) < cap(r.slots) {
		e.slot, r.slots = len(r.slots), append(r.slots, nil)
	} else {
		victim := r.victim()
		c.entries.Delete(victim.key)
		e.slot = victim.slot
	}
	r.slots[e.slot] = e
	c.entries.Store(key, e)
}

// victim picks the entry to evict. It gives up after one turn, as readers may be
// marking entries as fast as it clears them.
func (r *ring[V]) victim() (e *entry[V]) {
	for range len(r.slots) + 1 {
		e, r.hand = r.slots[r.hand], (r.hand+1)%len(r.slots)
		if !e.used.Swap(false) {
			break
		}
	}
	return e
}
