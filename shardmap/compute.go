package shardmap

import "fmt"

// An Op says what Compute does with a key.
type Op int

const (
	Keep   Op = iota // leave the key as it is, present or absent
	Update           // store the returned value
	Remove           // delete the key
)

// Compute reads and changes key's entry in one step. It calls f exactly once,
// with the value and whether there is one, and does what f returns. The results
// are the key's value afterwards, and whether it has one.
//
// f runs under a lock that a few other keys share and that a resize waits for.
// It should be short. It may read the map, but must not write to it. If f
// panics, the entry is unchanged and the map stays usable.
func (m *Map[K, V]) Compute(key K, f func(old V, loaded bool) (V, Op)) (value V, ok bool) {
	var c cursor[K, V]
	m.seek(&c, key)
	mustUnlock := true
	defer func() {
		if mustUnlock {
			c.g.unlock()
		}
	}()
	old, loaded := c.value()
	switch computed, op := f(old, loaded); op {
	case Keep:
		return old, loaded
	case Update:
		mustUnlock = false
		m.storeAndUnlock(&c, key, computed)
		return computed, true
	case Remove:
		mustUnlock = false
		m.deleteAndUnlock(&c)
		return value, false
	default:
		panic(badOp(op))
	}
}

func badOp(op Op) string {
	return fmt.Sprintf("shardmap: Compute's function returned Op %d: it must be Keep, Update or Remove", op)
}

// LoadOrCompute is LoadOrStore for a value that is costly to make. It calls
// create only if key is absent, and callers that race for one key wait for the
// first. The rules for Compute's function apply to create.
func (m *Map[K, V]) LoadOrCompute(key K, create func() V) (actual V, loaded bool) {
	if actual, loaded = m.Load(key); loaded {
		return actual, true
	}
	actual, _ = m.Compute(key, func(old V, present bool) (V, Op) {
		if loaded = present; loaded {
			return old, Keep
		}
		return create(), Update
	})
	return actual, loaded
}
