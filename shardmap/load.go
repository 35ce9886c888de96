package shardmap

import (
	"unsafe"

	"github.com/hotline-go/hotline/internal/inline"
)

// A lookup is a few dozen instructions, so a call or a loop's spilled registers
// show. The two commonest kinds of key therefore get a first try that is
// straight-line code, and that settles all but a few lookups in a hundred.
// Every test of a size is decided at compile time.

// Load returns the value stored for key, and whether there is one.
func (m *Map[K, V]) Load(key K) (value V, ok bool) {
	return inline.Lookup(func() (value V, ok bool) {
		t := m.table.Load()
		if t == nil {
			return value, false
		}
		if unsafe.Sizeof(key) == unsafe.Sizeof("") && t.kind == stringKey {
			return t.loadString(key)
		}
		if unsafe.Sizeof(key) > 8 || t.kind != wordKey {
			return t.load(key, hashKey(&t.hasher, key))
		}
		hash := t.word(wordAt(unsafe.Pointer(&key), unsafe.Sizeof(key)))
		g := t.group(hash, groupSize(unsafe.Sizeof(entry[K, V]{})))
		version, tags := g.version.Load(), g.tags.Load()
		if slots := tagOf(hash).matches(tags); slots == 0 {
			if !tagOf(hash).mayOverflow(tags) {
				return value, false
			}
		} else if e := entryAt[K, V](g, slots.first()); e != nil {
			if k, v := e.key, e.value; g.unchanged(version) && k == key {
				return v, true
			}
		}
		return t.load(key, hash)
	})
}

func (t *table[K, V]) loadString(key K) (value V, ok bool) {
	want := stringAt(unsafe.Pointer(&key))
	var hash uint64
	switch { // the first cases of hasher.string, which is too large to be inlined
	case want.isMedium():
		hash = want.finish(t.foldEven(want) ^ t.foldOdd(want))
	case want.isDouble():
		front, back := want.halves()
		hash = want.finish(join(t.foldEven(front)^t.foldOdd(front), t.foldEven(back)^t.foldOdd(back)))
	case want.n > 64:
		hash = t.long(want)
	default:
		hash = t.string(want)
	}
	g := t.group(hash, groupSize(unsafe.Sizeof(entry[K, V]{})))
	version, tags := g.version.Load(), g.tags.Load()
	if slots := tagOf(hash).matches(tags); slots == 0 {
		if !tagOf(hash).mayOverflow(tags) {
			return value, false
		}
	} else if e := entryAt[K, V](g, slots.first()); e != nil {
		have, v := stringAt(unsafe.Pointer(&e.key)), e.value
		switch {
		case !g.unchanged(version) || have.n != want.n:
		case have.p == want.p,
			want.isMedium() && want.sameEven(have.p) && want.sameOdd(have.p),
			have.String() == want.String():
			return v, true
		}
	}
	return t.load(key, hash)
}

// load is the whole of a lookup.
func (t *table[K, V]) load(key K, hash uint64) (value V, ok bool) {
	g := t.group(hash, groupSize(unsafe.Sizeof(entry[K, V]{})))
retry:
	version, tags := g.version.Load(), g.tags.Load()
	for slots := tagOf(hash).matches(tags); slots != 0; slots = slots.rest() {
		e := entryAt[K, V](g, slots.first())
		if e == nil {
			goto retry
		}
		k, v := e.key, e.value
		if !g.unchanged(version) {
			goto retry
		}
		if k == key {
			return v, true
		}
	}
	if !tagOf(hash).mayOverflow(tags) {
		return value, false
	}
	if hasMoved(tags) {
		return t.resize.Load().to.load(key, hash)
	}
	list := t.list(t.index(hash)).Load()
	if !g.unchanged(version) {
		goto retry // the key may have moved between the list and a slot
	}
	if e := list.find(key, tagOf(hash)); e != nil {
		return e.value, true
	}
	return value, false
}
