package shardmap

import (
	"hash/maphash"
	"unsafe"
)

// Load returns the value stored for key, and whether there is one.
func (m *Map[K, V]) Load(key K) (value V, ok bool) {
	// A call costs a fifth of a lookup, and the compiler inlines only small
	// functions. So this one spells out the common cases of hashKey and of ==.
	// Every test of a size is decided at compile time.
	t := m.table.Load()
	if t == nil {
		return value, false
	}
	const stringSize = unsafe.Sizeof("")
	keySize, entrySize := unsafe.Sizeof(key), unsafe.Sizeof(entry[K, V]{})
	var hash uint64
	switch {
	case keySize <= 8 && t.kind == wordKey:
		hash = t.word(wordAt(unsafe.Pointer(&key), keySize))
	case keySize == stringSize && t.kind == stringKey:
		if s := stringAt(unsafe.Pointer(&key)); s.isMedium() {
			hash = s.finish(t.foldEven(s) ^ t.foldOdd(s))
		} else {
			hash = t.string(s)
		}
	default:
		hash = maphash.Comparable(t.seed, key)
	}
	g := t.group(t.index(hash), entrySize)
	if t.large {
		g.prefetch(entrySize)
	}

retry:
	version := g.version.Load()
	tags := g.tags.Load()
	for slots := tagOf(hash).matches(tags); slots != 0; slots = slots.rest() {
		e := entryAt[K, V](g, slots.first())
		if e == nil {
			goto retry
		}
		k, v := e.key, e.value
		if !g.unchanged(version) {
			goto retry
		}
		if keySize == stringSize && t.kind == stringKey {
			a, b := stringAt(unsafe.Pointer(&k)), stringAt(unsafe.Pointer(&key))
			if a.n == b.n && (a.p == b.p || b.isMedium() && b.sameEven(a.p) && b.sameOdd(a.p)) {
				return v, true
			}
		}
		if k == key {
			return v, true
		}
	}
	if tags&tagOf(hash).filterBit() == 0 {
		return value, false
	}
	list := t.overflow[t.index(hash)].Load()
	if !g.unchanged(version) {
		goto retry // the key may have moved between the list and a slot
	}
	if e := list.find(key, tagOf(hash)); e != nil {
		return e.value, true
	}
	return value, false
}
