// Each function with a "writes" or "holds" comment must do so, by that name. Where
// a stripped program gives another name, that follows.
package main

import (
	"sync"
	"sync/atomic"
	"unsafe"

	dep "example.com/places/dep.v2"
)

type shard struct {
	sync.Mutex
	count int
}

type inner struct{ a, b atomic.Int64 }

type T struct {
	plain  int
	hits   atomic.Int64
	raw    uint32
	mu     sync.RWMutex
	ptr    *sync.Mutex
	words  []int64
	array  [8]atomic.Int32
	shards []shard
	byName map[string]*inner
	cur    atomic.Pointer[inner]
	next   *T
	anon   struct{ x, y int }
	meter  dep.Meter
	inner
}

type Box[V any] struct {
	value V
	gets  atomic.Int64
}

//go:noinline
func (b *Box[V]) Get() V { b.gets.Add(1); return b.value }

var (
	total  atomic.Int64
	config struct{ seen, limit int64 }
	table  [16]inner
	slots  []atomic.Int64
)

//go:noinline
func opaque() int { return len(slots) }

//go:noinline
func bump(p *int64) { atomic.AddInt64(p, 1) }

//go:noinline
func (t *T) pick(i int) *atomic.Int32 { return &t.array[i&7] }

//go:noinline
func store(t *T) { t.plain = 1 } // writes main.T.plain

//go:noinline
func inlinedAtomic(t *T) { t.hits.Add(1) } // writes main.T.hits

//go:noinline
func rawAtomic(t *T) { atomic.StoreUint32(&t.raw, 1) } // writes main.T.raw

//go:noinline
func readLock(t *T) { t.mu.RLock() } // writes main.T.mu

//go:noinline
func calledLock(t *T) { t.mu.Lock() } // writes main.T.mu

//go:noinline
func pointerLock(t *T) { t.ptr.Lock() } // writes main.T.ptr

//go:noinline
func element(t *T, i int) { t.words[i]++ } // writes main.T.words[i]

//go:noinline
func arrayElement(t *T, i int) { t.array[i].Add(1) } // writes main.T.array[i]

//go:noinline
func embeddedMutex(t *T, i int) { t.shards[i].Lock() } // writes main.shard.Mutex

//go:noinline
func embeddedField(t *T) { t.b.Add(1) } // writes main.inner.b

//go:noinline
func anonymous(t *T) { t.anon.y = 2 } // writes main.T.anon.y

//go:noinline
func mapValue(t *T) { t.byName["x"].b.Store(1) } // writes main.inner.b

//go:noinline
func atomicPointer(t *T) { t.cur.Load().b.Add(1) } // writes main.inner.b

//go:noinline
func passedDown(t *T) { bump(&t.words[3]) } // writes main.T.words[i]

//go:noinline
func returned(t *T) { t.pick(opaque()).Add(1) } // writes main.T.array[i]

//go:noinline
func dependency(t *T) { t.meter.Mark() } // writes dep.Meter.marks

//go:noinline
func generic(b *Box[string]) { b.Get() } // writes main.Box.gets

//go:noinline
func genericPointer(b *Box[*T]) { b.Get() } // writes main.Box.gets

//go:noinline
func global() { total.Add(1) } // writes main.total; stripped, nothing that has a name

//go:noinline
func globalField() { config.limit++ } // writes main.config.limit; stripped, nothing that has a name

//go:noinline
func globalArray(i int) { table[i].b.Add(1) } // writes main.inner.b; stripped, nothing that has a name

//go:noinline
func globalSlice(i int) { slots[i].Add(1) } // writes main.slots[i]; stripped, nothing that has a name

//go:noinline
func outerIsDead(t *T) { // writes main.T.hits
	p := &t.next.hits
	for opaque() < 10 {
		p.Add(1)
	}
}

//go:noinline
func list(t *T) { // writes main.T.plain
	for ; t != nil; t = t.next {
		t.plain = opaque()
	}
}

//go:noinline
func ranged(t *T) { // writes main.shard.count
	for i := range t.shards {
		t.shards[i].count = 0
	}
}

//go:noinline
func asserted(x any) { // writes main.T.hits
	if t, ok := x.(*T); ok {
		opaque()
		t.hits.Add(1)
	}
}

//go:noinline
func pooled(p *sync.Pool) { opaque(); get(p).(*T).plain++ } // writes main.T.plain

//go:noinline
func get(p *sync.Pool) any { return p.New() }

//go:noinline
func switched(x any) { // writes main.T.raw, main.shard.count
	switch v := x.(type) {
	case *T:
		v.raw = 1
	case *shard:
		v.count = 1
	}
}

//go:noinline
func either(t *T, first bool) { // writes main.either.p; stripped, nothing that has a name
	p := &t.hits
	if first && opaque() > 0 {
		p = &t.b
	}
	p.Add(1)
}

//go:noinline
func untyped(p unsafe.Pointer) { *(*int)(unsafe.Add(p, 8)) = 1 } // writes nothing that has a name

//go:noinline
func captured(n int) func(int) { // writes main.captured.counts[i]; stripped, nothing that has a name
	counts := make([]int, n)
	return func(i int) { counts[i]++ }
}

//go:noinline
func escaped() func() { // writes main.escaped.n; stripped, nothing that has a name
	var n atomic.Int64
	return func() { n.Add(1) }
}

//go:noinline
func section(t *T) { // holds main.T.mu for 1 of 3 calls
	opaque()
	t.mu.Lock()
	opaque()
	t.mu.Unlock()
	opaque()
}

//go:noinline
func deferred(s *shard) { // holds main.shard.Mutex for 2 of 3 calls
	opaque()
	s.Lock()
	defer s.Unlock()
	for opaque() < 3 {
		s.count += opaque()
	}
}

//go:noinline
func earlyExit(s *shard) { // holds main.shard.Mutex for 1 of 3 calls
	s.Lock()
	if s.count > 0 {
		s.Unlock()
		opaque()
		return
	}
	s.count = opaque()
	s.Unlock()
	opaque()
}

var all = []any{
	store, inlinedAtomic, rawAtomic, readLock, calledLock, pointerLock, element, arrayElement, embeddedMutex,
	embeddedField, anonymous, mapValue, atomicPointer, passedDown, returned, dependency, generic, genericPointer,
	global, globalField, globalArray, globalSlice, outerIsDead, list, ranged, asserted, pooled, switched, either, untyped, captured,
	escaped, section, deferred, earlyExit,
}

func main() { println(len(all), all[opaque()], more[opaque()]) }
