package shardmap

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// concurrentMap is what Map and Replicated have in common.
type concurrentMap[K comparable, V any] interface {
	Load(K) (V, bool)
	Store(K, V)
	Swap(K, V) (V, bool)
	LoadOrStore(K, V) (V, bool)
	LoadOrCompute(K, func() V) (V, bool)
	Delete(K)
	LoadAndDelete(K) (V, bool)
	CompareAndSwap(K, V, V) bool
	CompareAndDelete(K, V) bool
	Compute(K, func(V, bool) (V, Op)) (V, bool)
	Clear()
	Len() int
	All() iter.Seq2[K, V]
	Keys() iter.Seq[K]
	Values() iter.Seq[V]
}

// roaming reads a Replicated from a random node, of which 1 and 4 have no replica.
type roaming[K comparable, V any] struct{ *Replicated[K, V] }

func newRoaming[K comparable, V any]() roaming[K, V] {
	return roaming[K, V]{newReplicated[K, V]([]int{0, 2, 3}, nil)}
}

func (r roaming[K, V]) Load(key K) (V, bool) { return r.source(rand.IntN(6)-1, key).Load(key) }

type verb int

const (
	doLoad verb = iota
	doStore
	doSwap
	doLoadOrStore
	doLoadOrCompute
	doDelete
	doLoadAndDelete
	doCompareAndSwap
	doCompareAndDelete
	doCompute
	doClear
)

// A call is one method call, with keys and values given as numbers.
// The value 0 stands for "absent".
type call struct {
	verb            verb
	key, value, old int
}

type result struct {
	value int
	ok    bool
}

// specify returns what c must return, and its key's next value.
func (c call) specify(have int) (want result, next int) {
	found := result{have, have != 0}
	switch c.verb {
	case doLoad:
		return found, have
	case doStore:
		return result{}, c.value
	case doSwap:
		return found, c.value
	case doLoadOrStore, doLoadOrCompute:
		if have != 0 {
			return found, have
		}
		return result{c.value, false}, c.value
	case doLoadAndDelete:
		return found, 0
	case doCompareAndSwap, doCompareAndDelete:
		if have != c.old {
			return result{}, have
		}
		if c.verb == doCompareAndSwap {
			next = c.value
		}
		return result{ok: true}, next
	case doCompute:
		next = [...]int{Keep: have, Update: have + c.value, Remove: 0}[c.old%3]
		return result{next, next != 0}, next
	}
	return result{}, 0
}

// A subject is a map of some type, driven by calls.
type subject struct {
	do      func(call) result
	size    func() int
	entries func() iter.Seq2[int, int]
}

// A codec turns numbers into Ts and back. Decoding a torn T gives -1.
type codec[T any] struct {
	encode func(int) T
	decode func(T) int
}

var (
	ints   = codec[int]{func(n int) int { return n }, func(n int) int { return n }}
	int16s = codec[int16]{func(n int) int16 { return int16(n) }, func(n int16) int { return int(n) }}
	anys   = codec[any]{func(n int) any { return n }, func(v any) int { n, _ := v.(int); return n }}
	texts  = codec[string]{
		func(n int) string { return strings.Repeat("0", n%70) + strconv.Itoa(n) },
		func(s string) int { n, _ := strconv.Atoi(s); return n },
	}
	triples = repeated(func(n int) [3]int { return [3]int{n, n, n} }, func(a [3]int) int { return a[0] })
	blocks  = repeated(func(n int) [9]int { return [9]int{0: n, 8: n} }, func(a [9]int) int { return a[0] })
)

func repeated[T comparable](encode func(int) T, first func(T) int) codec[T] {
	return codec[T]{encode, func(v T) int {
		if encode(first(v)) != v {
			return -1
		}
		return first(v)
	}}
}

func drive[K comparable, V any](m concurrentMap[K, V], keys codec[K], values codec[V]) subject {
	pair := func(v V, ok bool) result { return result{values.decode(v), ok} }
	do := func(c call) (r result) {
		key, value := keys.encode(c.key), values.encode(c.value)
		switch c.verb {
		case doLoad:
			return pair(m.Load(key))
		case doStore:
			m.Store(key, value)
		case doSwap:
			return pair(m.Swap(key, value))
		case doLoadOrStore:
			return pair(m.LoadOrStore(key, value))
		case doLoadOrCompute:
			return pair(m.LoadOrCompute(key, func() V { runtime.Gosched(); return value }))
		case doDelete:
			m.Delete(key)
		case doLoadAndDelete:
			return pair(m.LoadAndDelete(key))
		case doCompareAndSwap:
			r.ok = m.CompareAndSwap(key, values.encode(c.old), value)
		case doCompareAndDelete:
			r.ok = m.CompareAndDelete(key, values.encode(c.old))
		case doCompute:
			return pair(m.Compute(key, func(old V, _ bool) (V, Op) {
				return values.encode(values.decode(old) + c.value), Op(c.old % 3)
			}))
		case doClear:
			m.Clear()
		}
		return r
	}
	return subject{do, m.Len, func() iter.Seq2[int, int] {
		return func(yield func(int, int) bool) {
			for k, v := range m.All() {
				if !yield(keys.decode(k), values.decode(v)) {
					return
				}
			}
		}
	}}
}

// crowded returns a map in which collidingKeys have only two hashes between
// them, until it is cleared.
func crowded[V any]() *Map[string, V] {
	m := New[string, V]()
	t := m.firstTable()
	t.seed0, t.seed2 = 0x3030303030303030, 0x3030303030303030 // cancels "00000000"
	return m
}

// halfMoved returns a map whose resize has stalled, with every other group moved.
func halfMoved[V any]() *Map[int, V] {
	m := New[int, V](WithCapacity(14))
	t := m.firstTable()
	t.resizing.Store(true)
	m.startResize(t, 3)
	r := t.resize.Load()
	r.claimed.Store(t.groups)
	for i := uint64(0); i < t.groups; i += 2 {
		t.moveGroups(i, i+1, r.to)
	}
	return m
}

// settled returns m's table once no resize is under way.
func settled[K comparable, V any](m *Map[K, V]) *table[K, V] {
	for ; ; runtime.Gosched() {
		t := m.table.Load()
		if m.fit(t); !t.resizing.Load() {
			return t
		}
	}
}

var collidingKeys = codec[string]{
	func(n int) string { return fmt.Sprintf("%0*d", 24+n%2, n) },
	texts.decode,
}

// eachSubject runs test on every kind of hash, slot and update.
func eachSubject(t *testing.T, test func(t *testing.T, create func() subject)) {
	for name, create := range map[string]func() subject{
		"word values":            func() subject { return drive(new(Map[int, int]), ints, ints) },
		"small words":            func() subject { return drive(New[int16, int](WithCapacity(3)), int16s, ints) },
		"wide values":            func() subject { return drive(New[int, [3]int](), ints, triples) },
		"strings":                func() subject { return drive(New[string, string](), texts, texts) },
		"interfaces":             func() subject { return drive(New[any, any](), anys, anys) },
		"boxed":                  func() subject { return drive(New[[3]int, [9]int](), triples, blocks) },
		"half moved":             func() subject { return drive(halfMoved[int](), ints, ints) },
		"half moved wide values": func() subject { return drive(halfMoved[string](), ints, texts) },
		"crowded word values":    func() subject { return drive(crowded[int](), collidingKeys, ints) },
		"crowded wide values":    func() subject { return drive(crowded[string](), collidingKeys, texts) },
		"replicated":             func() subject { return drive(newRoaming[int, string](), ints, texts) },
		"replicated here":        func() subject { return drive(NewReplicated[string, int](), texts, ints) },
	} {
		t.Run(name, func(t *testing.T) { test(t, create) })
	}
}

func randomCall(rng *rand.Rand, keys int) call {
	return call{verb(rng.IntN(int(doClear))), rng.IntN(keys), 1 + rng.IntN(5), 1 + rng.IntN(6)}
}
