package shardmap

import (
	"sync/atomic"
	"unsafe"
)

// A cursor is a locked group, and the place of one key in it.
type cursor[K comparable, V any] struct {
	t     *table[K, V]
	g     *group
	index uint64 // of g
	tag   tag
	found *entry[K, V] // nil if the key is absent
	slot  uint         // where found is, or inOverflow
}

const inOverflow = flatSlots

// seek locks key's group in the current table, and points c at key.
func (m *Map[K, V]) seek(c *cursor[K, V], key K) {
	t := m.table.Load()
	if t == nil {
		t = m.firstTable()
	}
	m.seekIn(c, t, key, hashKey(&t.hasher, key))
}

// seekIn is seek for a caller that has already hashed key for t.
func (m *Map[K, V]) seekIn(c *cursor[K, V], t *table[K, V], key K, hash uint64) {
	g := t.group(hash, groupSize(unsafe.Sizeof(entry[K, V]{})))
	for !g.lock() {
		m.moveChunk(t)
		t = t.resize.Load().to
		g = t.at(t.index(hash))
	}
	tags, tag := g.tags.Load(), tagOf(hash)
	c.t, c.g, c.index, c.tag = t, g, t.index(hash), tag
	for s := tag.matches(tags); s != 0; s = s.rest() {
		if e := entryAt[K, V](g, s.first()); e.key == key {
			c.found, c.slot = e, s.first()
			return
		}
	}
	if tag.mayOverflow(tags) {
		c.found, c.slot = c.list().Load().find(key, tag), inOverflow
	}
}

func (c *cursor[K, V]) list() *atomic.Pointer[node[K, V]] {
	return c.t.list(c.index)
}

// value returns the key's value, if it is present.
func (c *cursor[K, V]) value() (value V, ok bool) {
	if c.found == nil {
		return value, false
	}
	return c.found.value, true
}

// storeAndUnlock gives c's key a value.
func (m *Map[K, V]) storeAndUnlock(c *cursor[K, V], key K, value V) {
	switch {
	case c.found == nil:
		crowded := false
		if same := key; c.t.kind == otherKey && key != same {
			c.t.lineage.addUnequal(key, value)
		} else {
			crowded = c.insert(key, value)
		}
		c.g.unlock()
		if c.t.lineage.count.add(1, &c.t.layout) || crowded {
			m.fit(c.t)
		}
		return
	case flat(unsafe.Sizeof(*c.found)) && c.t.wordValues && c.slot != inOverflow:
		storeFence()
		c.found.value = value
	default:
		c.replace(key, value)
	}
	c.g.unlock()
}

func (l *lineage[K, V]) addUnequal(key K, value V) {
	n := &node[K, V]{entry: entry[K, V]{value, key}}
	for n.next = l.unequal.Load(); !l.unequal.CompareAndSwap(n.next, n); {
		n.next = l.unequal.Load()
	}
}

// deleteAndUnlock removes c's key, if it is present.
func (m *Map[K, V]) deleteAndUnlock(c *cursor[K, V]) {
	switch {
	case c.found == nil:
		c.g.unlock()
		return
	case c.slot == inOverflow:
		c.setList(c.list().Load().without(c.found))
	default:
		c.vacate(0)
	}
	c.g.unlock()
	if c.t.lineage.count.add(-1, &c.t.layout) {
		m.fit(c.t)
	}
}

// fill writes a slot that is free, or that is boxed.
func fill[K comparable, V any](g *group, i uint, key K, value V) {
	var e *entry[K, V]
	if p := g.slot(i, unsafe.Sizeof(*e)); flat(unsafe.Sizeof(*e)) {
		*(*entry[K, V])(p) = entry[K, V]{value, key}
	} else {
		atomic.StorePointer((*unsafe.Pointer)(p), unsafe.Pointer(&entry[K, V]{value, key}))
	}
}

// insert adds an absent key, and reports whether the group is so crowded that
// the table may be too small.
func (c *cursor[K, V]) insert(key K, value V) (crowded bool) {
	tags := c.g.tags.Load()
	if free := c.t.freeSlots(tags); free != 0 {
		fill(c.g, free.first(), key, value)
		c.g.setTags(tags | c.tag.in(free.first()))
		return false
	}
	length, _ := c.push(key, value, c.list().Load()).summary()
	return length > longList || c.t.groups < smallTable
}

// push publishes the key followed by rest as the overflow list. The filter goes
// first, so that once any reader can find the key, all can.
func (c *cursor[K, V]) push(key K, value V, rest *node[K, V]) *node[K, V] {
	n := &node[K, V]{entry[K, V]{value, key}, rest, c.tag}
	c.g.setTags(c.g.tags.Load() | n.tag.filterBit())
	c.list().Store(n)
	return n
}

// setList publishes a list that has lost a node.
func (c *cursor[K, V]) setList(list *node[K, V]) {
	c.list().Store(list)
	_, filter := list.summary()
	c.g.setTags(c.g.tags.Load()&^filterBits | filter)
}

// replace changes a value that cannot be stored in place. The new entry is
// written elsewhere, and one store moves readers over to it.
func (c *cursor[K, V]) replace(key K, value V) {
	free := c.t.freeSlots(c.g.tags.Load())
	switch {
	case c.slot == inOverflow:
		c.push(key, value, c.list().Load().without(c.found))
	case !flat(unsafe.Sizeof(*c.found)):
		fill(c.g, c.slot, key, value)
	case free != 0:
		fill(c.g, free.first(), key, value)
		c.vacate(c.tag.in(free.first()))
	default:
		// The old slot hides the new node until it is vacated, but not from a
		// reader whose tags are older than that slot.
		c.g.invalidate()
		c.push(key, value, c.list().Load())
		c.vacate(0)
	}
}

// vacate frees c's slot, setting newTag in the same store. It wipes the slot,
// so that nothing keeps the old key and value alive.
func (c *cursor[K, V]) vacate(newTag uint64) {
	tags := c.g.tags.Load()&^anyTag.in(c.slot) | newTag
	c.g.setTags(tags)
	c.g.invalidate()
	if size := unsafe.Sizeof(*c.found); flat(size) {
		*c.found = entry[K, V]{}
	} else {
		atomic.StorePointer((*unsafe.Pointer)(c.g.slot(c.slot, size)), nil)
	}
	if tags&filterBits != 0 {
		c.promote()
	}
}

// promote moves the head of the overflow list into c's slot, which is free.
func (c *cursor[K, V]) promote() {
	head := c.list().Load()
	fill(c.g, c.slot, head.key, head.value)
	c.g.setTags(c.g.tags.Load() | head.tag.in(c.slot))
	c.g.invalidate() // or a reader could miss the key in both places
	c.setList(head.next)
}
