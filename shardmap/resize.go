package shardmap

import (
	"math/bits"
	"runtime"
	"sync/atomic"
	"unsafe"
)

const (
	// chunk is how many groups move at a time.
	chunk = 64
	// moveBatch is how many entries are hashed at a time.
	moveBatch = 48

	// The write that starts a resize moves a table of up to movedAtOnce bytes, and
	// allocates one of up to madeAtOnce. Each takes under a millisecond. A goroutine
	// does what would take longer.
	movedAtOnce = 128 << 10
	madeAtOnce  = 4 << 20
)

// A resize moves a table's groups into a new one, while both are in use. A call
// that finds its group moved goes on to the new table, so nobody waits for the
// end. Only then does the map point to that table, and may it be resized in turn.
type resize[K comparable, V any] struct {
	to             *table[K, V]
	claimed, moved atomic.Uint64 // groups of the old table
}

// firstTable returns the current table, making one if there is none.
func (m *Map[K, V]) firstTable() *table[K, V] {
	for {
		if t := m.table.Load(); t != nil {
			return t
		}
		m.table.CompareAndSwap(nil, newTable(groupsFor[K, V](m.capacity), m.capacity, newHasher[K](), new(lineage[K, V])))
	}
}

// fit resizes t if it has too many entries, or far too few.
func (m *Map[K, V]) fit(t *table[K, V]) {
	if t.resizing.Load() {
		m.moveChunk(t)
		return
	}
	n := t.lineage.count.total()
	if t.fewest <= n && n <= t.most || m.table.Load() != t || t.resizing.Swap(true) {
		return
	}
	groups := nextSize[K, V](&t.layout, max(n, m.capacity))
	if uintptr(groups)*t.stride <= madeAtOnce {
		m.startResize(t, groups)
	}
	if t.bytes() <= movedAtOnce && t.resize.Load() != nil {
		for m.moveChunk(t) {
		}
		return
	}
	go m.resizeInBackground(t, groups)
}

func (m *Map[K, V]) startResize(t *table[K, V], groups int) {
	t.resize.Store(&resize[K, V]{to: newTable(groups, m.capacity, t.hasher, t.lineage)})
}

func (m *Map[K, V]) resizeInBackground(t *table[K, V], groups int) {
	if t.resize.Load() == nil {
		m.startResize(t, groups)
	}
	for i := 1; m.table.Load() == t && m.moveChunk(t); i++ {
		if i%64 == 0 {
			runtime.Gosched() // about every millisecond, for a writer that wants this processor
		}
	}
}

// moveChunk does a little of t's resize, and reports whether there was any left.
// Writers call it too, so that a resize keeps up with them on a busy machine.
func (m *Map[K, V]) moveChunk(t *table[K, V]) bool {
	r := t.resize.Load()
	if r == nil || r.claimed.Load() >= t.groups {
		return false
	}
	start := r.claimed.Add(chunk) - chunk
	if start >= t.groups {
		return false
	}
	end := min(start+chunk, t.groups)
	t.moveGroups(start, end, r.to)
	if r.moved.Add(end-start) == t.groups && m.table.CompareAndSwap(t, r.to) { // fails if Clear came first
		m.fit(r.to)
	}
	return true
}

// moveGroups moves the groups from start to end-1.
func (t *table[K, V]) moveGroups(start, end uint64, to *table[K, V]) {
	dest := destination[K, V]{to, scale(start, to.groups, t.groups), min(scale(end, to.groups, t.groups), to.groups-1)}
	for i := start; i < end; i++ {
		t.at(i).lock() // cannot fail: only the writer that claimed a group freezes it
	}
	// Hashing comes first, in a loop of its own, so that the cache misses of
	// keys that point elsewhere overlap.
	moves := make([]move[K, V], 0, moveBatch+2*flatSlots)
	for i := start; i < end; i++ {
		g := t.at(i)
		tags := g.tags.Load()
		for s := usedSlots(tags); s != 0; s = s.rest() {
			e := entryAt[K, V](g, s.first())
			moves = append(moves, move[K, V]{entry: e, isBox: !flat(unsafe.Sizeof(*e))})
		}
		if tags&filterBits != 0 {
			for n := t.list(i).Load(); n != nil; n = n.next {
				moves = append(moves, move[K, V]{entry: &n.entry})
			}
		}
		if len(moves) >= moveBatch || i == end-1 {
			dest.receive(moves)
			moves = moves[:0]
		}
	}
	for i := start; i < end; i++ {
		g := t.at(i)
		g.setTags(movedTags(g.tags.Load()))
		g.freeze()
	}
}

// scale returns i*num/den, without overflow.
func scale(i, num, den uint64) uint64 {
	hi, lo := bits.Mul64(i, num)
	q, _ := bits.Div64(hi, lo, den)
	return q
}

// A move is an entry on its way to the new table. The two can share a box.
type move[K comparable, V any] struct {
	entry *entry[K, V]
	hash  uint64
	isBox bool
}

// A destination is the groups of the new table that one chunk's keys hash to.
// Only the first and the last can be reached through another chunk.
type destination[K comparable, V any] struct {
	t           *table[K, V]
	first, last uint64
}

func (d destination[K, V]) receive(moves []move[K, V]) {
	var e *entry[K, V]
	for i := range moves {
		if e = moves[i].entry; unsafe.Sizeof(e.key) <= 8 && d.t.kind == wordKey {
			moves[i].hash = d.t.word(wordAt(unsafe.Pointer(&e.key), unsafe.Sizeof(e.key)))
		} else {
			moves[i].hash = hashKey(&d.t.hasher, e.key)
		}
	}
	for _, m := range moves {
		index, tag := d.t.index(m.hash), tagOf(m.hash)
		g, shared := d.t.at(index), index == d.first || index == d.last
		if shared {
			g.lock()
		}
		tags := g.tags.Load()
		switch free := d.t.freeSlots(tags); {
		case free != 0 && flat(unsafe.Sizeof(*e)):
			*(*entry[K, V])(g.slot(free.first(), unsafe.Sizeof(*e))) = *m.entry
			g.setTags(tags | tag.in(free.first()))
		case free != 0 && m.isBox:
			atomic.StorePointer((*unsafe.Pointer)(g.slot(free.first(), unsafe.Sizeof(*e))), unsafe.Pointer(m.entry))
			g.setTags(tags | tag.in(free.first()))
		default:
			c := cursor[K, V]{t: d.t, g: g, index: index, tag: tag}
			c.insert(m.entry.key, m.entry.value)
		}
		if shared {
			g.unlock()
		}
	}
}
