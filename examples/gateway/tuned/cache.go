package tuned

import (
	"sync"
	"sync/atomic"

	"github.com/hotline-go/hotline/shardmap"
)

// A cache is a bounded map whose reads take no lock. It evicts by the CLOCK
// algorithm: a hit marks its entry, and a hand goes round that clears the marks
// until it meets an entry without one.
type cache[V any] struct {
	entries shardmap.Map[string, *entry[V]]

	mu   sync.Mutex
	ring []*entry[V] // its capacity is the bound
	hand int
}

type entry[V any] struct {
	key   string
	value V
	slot  int // in the ring
	used  atomic.Bool
}

func newCache[V any](size int) *cache[V] {
	return &cache[V]{ring: make([]*entry[V], 0, size)}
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
	c.mu.Lock()
	defer c.mu.Unlock()
	if old, ok := c.entries.Load(key); ok {
		e.slot = old.slot
		e.used.Store(true)
	} else if len(c.ring) < cap(c.ring) {
		e.slot, c.ring = len(c.ring), append(c.ring, nil)
	} else {
		e.slot = c.evict()
	}
	c.ring[e.slot] = e
	c.entries.Store(key, e)
}

// evict frees a slot. It gives up after one turn, as readers may be marking
// entries as fast as it clears them.
func (c *cache[V]) evict() (slot int) {
	for range len(c.ring) + 1 {
		slot, c.hand = c.hand, (c.hand+1)%len(c.ring)
		if !c.ring[slot].used.Swap(false) {
			break
		}
	}
	c.entries.Delete(c.ring[slot].key)
	return slot
}
