package shardmap

import (
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"
)

// Range calls f for each entry, in no set order, until f returns false.
//
// It takes no lock, and f may call any method of the map. It is not a snapshot:
// a key that is present throughout is visited exactly once, any other at most
// once, each with a value that it had at some moment during the call.
func (m *Map[K, V]) Range(f func(key K, value V) bool) {
	t := m.table.Load()
	if t == nil {
		return
	}
	// A key that is present throughout is in t, unless it was added to the table
	// that was already replacing t.
	var next *table[K, V]
	if r := t.resize.Load(); r != nil {
		next = r.to
	}
	i := t.crowdedGroup() - 1
	var slots [flatSlots]entry[K, V]
	var entries []entry[K, V]
	for range t.groups {
		if i++; i == t.groups {
			i = 0
		}
		if flat(unsafe.Sizeof(slots[0])) { // most groups can be copied whole
			g := t.at(i)
			version, tags := g.version.Load(), g.tags.Load()
			slots = *(*[flatSlots]entry[K, V])(g.slot(0, unsafe.Sizeof(slots[0])))
			if g.unchanged(version) && tags&filterBits == 0 {
				for s := usedSlots(tags); s != 0; s = s.rest() {
					if e := &slots[s.first()]; m.table.Load() == t {
						if !f(e.key, e.value) {
							return
						}
					} else if !m.visit(e, true, f) {
						return
					}
				}
				continue
			}
		}
		var moved bool
		if entries, moved = t.snapshot(i, entries[:0]); moved && next != nil {
			entries = t.snapshotIn(next, i, entries[:0])
		}
		for j := range entries {
			if !m.visit(&entries[j], moved || m.table.Load() != t, f) {
				return
			}
		}
	}
	for n := t.lineage.unequal.Load(); n != nil; n = n.next {
		if now := m.table.Load(); now == nil || now.lineage != t.lineage || !f(n.key, n.value) {
			return
		}
	}
}

// crowdedGroup returns the fullest of a few groups picked at random. If Range
// always started at one place, a cache that evicts what comes first would empty
// that end of the table, and crowd the other.
func (l *layout) crowdedGroup() (index uint64) {
	most := -1
	for dice, picks := rand.Uint64(), min(l.groups, 6); picks > 0; dice, picks = dice*spread0+1, picks-1 {
		i := l.index(dice)
		if keys := bits.OnesCount64(l.at(i).tags.Load() & (highBits | filterBits)); keys > most {
			index, most = i, keys
		}
	}
	return index
}

// visit calls f with e. What has been replaced still says which keys are left to
// visit, but its values are stale.
func (m *Map[K, V]) visit(e *entry[K, V], stale bool, f func(K, V) bool) bool {
	if !stale {
		return f(e.key, e.value)
	}
	value, present := m.Load(e.key)
	return !present || f(e.key, value)
}

// snapshot appends the entries of one group to buf: those that it had when it
// moved, if it has.
func (t *table[K, V]) snapshot(index uint64, buf []entry[K, V]) (_ []entry[K, V], moved bool) {
	g, start := t.at(index), len(buf)
retry:
	buf = buf[:start]
	version := g.version.Load()
	tags := g.tags.Load()
	used := usedSlots(tags)
	if moved = hasMoved(tags); moved {
		used = slotsBeforeMove(tags)
	}
	for ; used != 0; used = used.rest() {
		e := entryAt[K, V](g, used.first())
		if e == nil {
			goto retry
		}
		buf = append(buf, entry[K, V]{e.value, e.key})
	}
	var list *node[K, V]
	if tags&filterBits != 0 {
		list = t.list(index).Load()
	}
	if !g.unchanged(version) {
		goto retry
	}
	for inSlots := buf[start:]; list != nil; list = list.next {
		// A key on the move is in both places for a moment, and the slot counts.
		if !holds(inSlots, list.key) {
			buf = append(buf, list.entry)
		}
	}
	return buf, moved
}

// snapshotIn returns the entries of next whose keys belong to one of t's groups.
func (t *table[K, V]) snapshotIn(next *table[K, V], index uint64, buf []entry[K, V]) []entry[K, V] {
	last := min(scale(index+1, next.groups, t.groups), next.groups-1)
	for i := scale(index, next.groups, t.groups); i <= last; i++ {
		buf, _ = next.snapshot(i, buf)
	}
	return slices.DeleteFunc(buf, func(e entry[K, V]) bool { return t.index(hashKey(&t.hasher, e.key)) != index })
}

func holds[K comparable, V any](entries []entry[K, V], key K) bool {
	for i := range entries {
		if entries[i].key == key {
			return true
		}
	}
	return false
}

// All returns an iterator over the entries, with the guarantees of Range.
func (m *Map[K, V]) All() iter.Seq2[K, V] { return m.Range }

// Keys returns an iterator over the keys, with the guarantees of Range.
func (m *Map[K, V]) Keys() iter.Seq[K] {
	return func(yield func(K) bool) {
		m.Range(func(key K, _ V) bool { return yield(key) })
	}
}

// Values returns an iterator over the values, with the guarantees of Range.
func (m *Map[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		m.Range(func(_ K, value V) bool { return yield(value) })
	}
}
