package shardmap

import "iter"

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
	var entries []entry[K, V]
	for i := range t.groups {
		entries = t.snapshot(i, entries)
		for _, e := range entries {
			// A replaced table still says which keys are left to visit, but its
			// values grow stale. (A NaN key cannot be looked up, or changed.)
			present := true
			if key := e.key; m.table.Load() != t && key == e.key {
				e.value, present = m.Load(key)
			}
			if present && !f(e.key, e.value) {
				return
			}
		}
	}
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
