package shardmap

import (
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
)

// A Replicated is a [Map] with a copy on each NUMA node that the process may
// run on. Load reads the copy on the caller's node. Every write goes to every
// copy, one write at a time, so it suits only data that is mostly read and too
// large for the caches. On a machine with one node it is a Map.
//
// It has Map's methods and Map's guarantees. In particular it is linearizable:
// once any reader has seen a write, no reader on any node can miss it.
//
// What is copied is keys and values, and not what they point to. Placement is a
// best effort, and affects only speed.
//
// Make one with [NewReplicated].
type Replicated[K comparable, V any] struct {
	primary  *Map[K, V] // that of replicas[0]: a write takes effect when it reaches this
	replicas []*replica[K, V]
	byNode   []*replica[K, V]
	_        cacheline.Pad
	writing  sync.Mutex
}

type replica[K comparable, V any] struct {
	Map[K, V]
	// pending is the write under way. From before it reaches the primary until
	// it has reached every replica, readers of its key ask the primary.
	pending atomic.Pointer[change[K]]
	_       cacheline.Pad
	node    int
	placed  *table[K, V] // the table that was last moved to node
}

// A change names what a write may alter.
type change[K comparable] struct {
	key K
	all bool
}

// NewReplicated returns an empty map.
func NewReplicated[K comparable, V any](opts ...Option) *Replicated[K, V] {
	return newReplicated[K, V](usableNodes(), opts)
}

func newReplicated[K comparable, V any](nodes []int, opts []Option) *Replicated[K, V] {
	r := cacheline.New[Replicated[K, V]]()
	r.replicas = cacheline.MakeSlice[*replica[K, V]](len(nodes))
	r.byNode = cacheline.MakeSlice[*replica[K, V]](slices.Max(nodes) + 1)
	for i, node := range nodes {
		c := &replica[K, V]{node: node}
		c.capacity = applyOptions(opts).capacity
		c.firstTable()
		r.replicas[i], r.byNode[node] = c, c
	}
	r.primary = &r.replicas[0].Map
	return r
}

// Replicas returns the number of copies that the map keeps.
func (r *Replicated[K, V]) Replicas() int { return len(r.replicas) }

// Load is [Map.Load], served from the caller's node.
func (r *Replicated[K, V]) Load(key K) (value V, ok bool) {
	if len(r.replicas) == 1 {
		return r.primary.Load(key)
	}
	return r.source(currentNode(), key).Load(key)
}

// source returns the map that a reader on node must ask for key. If a write
// begins after this, either value that the reader finds was right at some
// moment of its call.
func (r *Replicated[K, V]) source(node int, key K) *Map[K, V] {
	if uint(node) >= uint(len(r.byNode)) || r.byNode[node] == nil {
		return r.primary
	}
	local := r.byNode[node]
	if c := local.pending.Load(); c != nil && (c.all || c.key == key) {
		return r.primary
	}
	return &local.Map
}

// begin starts a write to key, which the caller then makes on the primary.
func (r *Replicated[K, V]) begin(key K) *change[K] {
	if len(r.replicas) == 1 {
		return nil
	}
	r.primary.firstTable()
	r.primary.Load(key) // an unhashable key must panic before readers compare with it
	return r.announce(&change[K]{key: key})
}

func (r *Replicated[K, V]) announce(c *change[K]) *change[K] {
	r.writing.Lock()
	for _, each := range r.replicas[1:] {
		each.pending.Store(c)
	}
	return c
}

// end brings the other replicas into line with the primary.
func (r *Replicated[K, V]) end(c *change[K]) {
	if c == nil {
		return
	}
	defer r.writing.Unlock()
	value, present := r.primary.Load(c.key)
	for _, each := range r.replicas[1:] {
		switch {
		case c.all:
			each.Clear()
		case present:
			each.Store(c.key, value)
		default:
			each.Delete(c.key)
		}
		each.pending.Store(nil)
	}
	for _, each := range r.replicas {
		if t := each.table.Load(); t != each.placed {
			if each.placed = t; t != nil {
				t.moveTo(each.node)
			}
		}
	}
}

// Store is [Map.Store].
func (r *Replicated[K, V]) Store(key K, value V) {
	defer r.end(r.begin(key))
	r.primary.Store(key, value)
}

// Swap is [Map.Swap].
func (r *Replicated[K, V]) Swap(key K, value V) (previous V, loaded bool) {
	defer r.end(r.begin(key))
	return r.primary.Swap(key, value)
}

// LoadOrStore is [Map.LoadOrStore].
func (r *Replicated[K, V]) LoadOrStore(key K, value V) (actual V, loaded bool) {
	return r.LoadOrCompute(key, func() V { return value })
}

// LoadOrCompute is [Map.LoadOrCompute]. All other writes wait for create.
func (r *Replicated[K, V]) LoadOrCompute(key K, create func() V) (actual V, loaded bool) {
	if actual, loaded = r.Load(key); loaded {
		return actual, true
	}
	defer r.end(r.begin(key))
	return r.primary.LoadOrCompute(key, create)
}

// Delete is [Map.Delete].
func (r *Replicated[K, V]) Delete(key K) { r.LoadAndDelete(key) }

// LoadAndDelete is [Map.LoadAndDelete].
func (r *Replicated[K, V]) LoadAndDelete(key K) (value V, loaded bool) {
	if _, loaded = r.Load(key); !loaded {
		return value, false
	}
	defer r.end(r.begin(key))
	return r.primary.LoadAndDelete(key)
}

// CompareAndSwap is [Map.CompareAndSwap].
func (r *Replicated[K, V]) CompareAndSwap(key K, old, value V) (swapped bool) {
	defer r.end(r.begin(key))
	return r.primary.CompareAndSwap(key, old, value)
}

// CompareAndDelete is [Map.CompareAndDelete].
func (r *Replicated[K, V]) CompareAndDelete(key K, old V) (deleted bool) {
	defer r.end(r.begin(key))
	return r.primary.CompareAndDelete(key, old)
}

// Compute is [Map.Compute]. All other writes wait for f.
func (r *Replicated[K, V]) Compute(key K, f func(old V, loaded bool) (V, Op)) (value V, ok bool) {
	defer r.end(r.begin(key))
	return r.primary.Compute(key, f)
}

// Clear is [Map.Clear].
func (r *Replicated[K, V]) Clear() {
	if len(r.replicas) > 1 {
		defer r.end(r.announce(&change[K]{all: true}))
	}
	r.primary.Clear()
}

// Len is [Map.Len].
func (r *Replicated[K, V]) Len() int { return r.primary.Len() }

// Range is [Map.Range]. It and the iterators read the first node's copy.
func (r *Replicated[K, V]) Range(f func(key K, value V) bool) { r.primary.Range(f) }

// All is [Map.All].
func (r *Replicated[K, V]) All() iter.Seq2[K, V] { return r.primary.All() }

// Keys is [Map.Keys].
func (r *Replicated[K, V]) Keys() iter.Seq[K] { return r.primary.Keys() }

// Values is [Map.Values].
func (r *Replicated[K, V]) Values() iter.Seq[V] { return r.primary.Values() }
