package shardmap

import (
	"fmt"
	"sync/atomic"
	"unsafe"
)

// A Map is a hash map that is safe for concurrent use.
//
// Every operation on one key, and Clear, is linearizable: it takes effect at
// one moment between its call and its return. As with [sync.Map], a write
// synchronizes before any read that observes it. Reads take no lock, write no
// shared memory and never wait. A write locks only the few entries near its
// key, even while the table grows or shrinks. A removed key or value is not kept
// alive once any resize under way has ended.
//
// The zero Map is empty and ready to use. It must not be copied after first use.
type Map[K comparable, V any] struct {
	_        [56]byte // every call reads table, so keep the owner's other fields off its 64-byte line
	table    atomic.Pointer[table[K, V]]
	capacity int
	_        [56]byte
}

// An Option configures a new map.
type Option func(*options)

type options struct{ capacity int }

// maxCapacity turns a wild number into a panic, where running out of memory would be fatal.
const maxCapacity = 1 << 30

// WithCapacity makes room for n entries, and keeps the map from shrinking below
// that. The map can still grow. It panics unless n is between 1 and 1<<30.
func WithCapacity(n int) Option {
	if n < 1 || n > maxCapacity {
		panic(fmt.Sprintf("shardmap: capacity is %d: it must be at least 1 and at most %d", n, maxCapacity))
	}
	return func(o *options) { o.capacity = n }
}

func applyOptions(opts []Option) (o options) {
	for _, apply := range opts {
		apply(&o)
	}
	return o
}

// New returns an empty map.
func New[K comparable, V any](opts ...Option) *Map[K, V] {
	m := new(Map[K, V])
	if len(opts) > 0 {
		m.capacity = applyOptions(opts).capacity
	}
	return m
}

// Store sets the value for key.
func (m *Map[K, V]) Store(key K, value V) {
	var c cursor[K, V]
	m.seek(&c, key)
	m.storeAndUnlock(&c, key, value)
}

// Swap sets the value for key, and returns the previous one if there was one.
func (m *Map[K, V]) Swap(key K, value V) (previous V, loaded bool) {
	var c cursor[K, V]
	m.seek(&c, key)
	previous, loaded = c.value()
	m.storeAndUnlock(&c, key, value)
	return previous, loaded
}

// LoadOrStore returns key's value and true if it has one. Otherwise it stores
// value, and returns that and false.
func (m *Map[K, V]) LoadOrStore(key K, value V) (actual V, loaded bool) {
	if actual, loaded = m.Load(key); loaded {
		return actual, true
	}
	var c cursor[K, V]
	m.seek(&c, key)
	if actual, loaded = c.value(); loaded {
		c.g.unlock()
		return actual, true
	}
	m.storeAndUnlock(&c, key, value)
	return value, false
}

// Delete removes key.
func (m *Map[K, V]) Delete(key K) { m.LoadAndDelete(key) }

// LoadAndDelete removes key, and returns its value if it had one.
func (m *Map[K, V]) LoadAndDelete(key K) (value V, loaded bool) {
	t := m.table.Load()
	if t == nil {
		return value, false
	}
	hash := hashKey(&t.hasher, key)
	tags, tag := t.group(hash, groupSize(unsafe.Sizeof(entry[K, V]{}))).tags.Load(), tagOf(hash)
	if tag.matches(tags) == 0 && !tag.mayOverflow(tags) {
		return value, false // without taking the line from its readers
	}
	var c cursor[K, V]
	m.seekIn(&c, t, key, hash)
	value, loaded = c.value()
	m.deleteAndUnlock(&c)
	return value, loaded
}

// CompareAndSwap stores value if key's value equals old, and reports whether it
// did. Like ==, it panics if the values cannot be compared.
func (m *Map[K, V]) CompareAndSwap(key K, old, value V) (swapped bool) {
	return m.ifEqual(key, old, value, Update)
}

// CompareAndDelete removes key if its value equals old, and reports whether it
// did. Like ==, it panics if the values cannot be compared.
func (m *Map[K, V]) CompareAndDelete(key K, old V) (deleted bool) {
	return m.ifEqual(key, old, old, Remove)
}

func (m *Map[K, V]) ifEqual(key K, old, value V, op Op) (equal bool) {
	if current, ok := m.Load(key); !ok || any(current) != any(old) {
		return false
	}
	m.Compute(key, func(current V, loaded bool) (V, Op) {
		if equal = loaded && any(current) == any(old); equal {
			return value, op
		}
		return current, Keep
	})
	return equal
}

// Clear removes every entry at one moment, and gives back the memory.
func (m *Map[K, V]) Clear() {
	// Whoever is still using the old table began before now, so their calls
	// count as having taken effect just before this one.
	m.table.Store(nil)
}

// Len returns the number of entries, in time proportional to GOMAXPROCS. Writes
// that run beside it may or may not be counted.
func (m *Map[K, V]) Len() int {
	if t := m.table.Load(); t != nil {
		return t.lineage.count.total()
	}
	return 0
}
