package shardmap

import (
	"math"
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
)

const (
	// Loads are entries for each slot. Above maxLoad, too many keys overflow.
	maxLoad    = 0.80
	maxNewLoad = 0.72

	// The count is checked only now and then. A list longer than longList, or
	// any list in a table of fewer than smallTable groups, has it checked at once.
	longList   = 6
	smallTable = 16

	// The allocator rounds anything over minPaged bytes up to whole pages.
	page, minPaged = 8 << 10, 32 << 10

	// chunk is how many groups a writer claims at a time when it helps a resize.
	chunk = 128
	// moveBatch is how many entries it hashes at a time.
	moveBatch = 48
)

// groupsFor returns how many groups to give n entries, and the fewest that will do.
//
// The emptier a table, the fewer lookups take a branch that the processor did
// not expect. So a table takes nearly all of its budget, which is the memory of
// the usual design: separate entries, and a power of two of 64-byte buckets
// that hold five pointers each and are at most three quarters full.
func groupsFor[K comparable, V any](n int) (want, least int) {
	buckets := uint64(1) << bits.Len64(uint64(float64(max(n-1, 0))/(5*0.75)))
	entrySize := unsafe.Sizeof(entry[K, V]{})
	budget, slots := float64(64*buckets), boxedSlots
	if flat(entrySize) {
		budget, slots = budget+float64(n)*float64(entrySize), flatSlots
	}
	atLoad := func(load float64) int { return int(math.Ceil(float64(n) / load / float64(slots))) }
	// A group has an overflow pointer too, and a tenth is left for the lists.
	size := int(groupSize(entrySize))
	affordable, least := int(0.9*budget/float64(size+8)), atLoad(maxLoad)
	want = max(affordable, atLoad(maxNewLoad), 1)
	if bytes := want * size; bytes > minPaged && bytes&^(page-1)/size > least {
		want = bytes &^ (page - 1) / size
	} else if bytes > minPaged {
		want = (bytes + page - 1) &^ (page - 1) / size
	}
	return want, least
}

// emptyTable returns a table that shares nothing with an earlier one.
func (m *Map[K, V]) emptyTable() *table[K, V] {
	groups, _ := groupsFor[K, V](m.capacity)
	return newTable[K, V](groups, newHasher[K](), cacheline.New[count]())
}

func (m *Map[K, V]) firstTable() *table[K, V] {
	m.table.CompareAndSwap(nil, m.emptyTable())
	return m.table.Load()
}

// A resize copies a table into a new one. Each group is frozen and then copied.
// Readers stay on the old table, which is right until the new one is published,
// because a writer that meets a frozen group helps to finish before it writes.
type resize[K comparable, V any] struct {
	to              *table[K, V]
	claimed, copied atomic.Uint64 // groups of the old table
	published       sync.WaitGroup
}

// fit resizes t if it has too many entries, or far too few.
func (m *Map[K, V]) fit(t *table[K, V]) {
	have := int(t.groups)
	want, least := groupsFor[K, V](max(t.count.total(), m.capacity))
	switch {
	case m.table.Load() != t:
		return
	case have < least, have >= smallTable && want > have+have/2:
		want = max(want, min(4*have, smallTable)) // a small table costs little, a resize more
	case have <= max(6*want, smallTable):
		return
	}
	t.startResize.Do(func() {
		r := &resize[K, V]{to: newTable[K, V](want, t.hasher, t.count)}
		r.published.Add(1)
		t.resize = r
	})
	m.finishResize(t)
}

// finishResize helps with t's resize, and returns when t is no longer current.
func (m *Map[K, V]) finishResize(t *table[K, V]) {
	r := t.resize
	for {
		start := r.claimed.Add(chunk) - chunk
		if start >= t.groups {
			break
		}
		end := min(start+chunk, t.groups)
		t.moveGroups(start, end, r.to)
		if r.copied.Add(end-start) == t.groups {
			m.table.CompareAndSwap(t, r.to) // fails if Clear came first
			r.published.Done()
		}
	}
	r.published.Wait()
}

// moveGroups freezes the groups from start to end-1, and copies their entries.
func (t *table[K, V]) moveGroups(start, end uint64, to *table[K, V]) {
	dest := destination[K, V]{to, scale(start, to.groups, t.groups), scale(end, to.groups, t.groups)}
	dest.last = min(dest.last, to.groups-1)
	for i := start; i < end; i++ {
		g := t.at(i)
		g.lock() // cannot fail: only the writer that claimed a group freezes it
		g.freeze()
	}
	// Hashing comes first, in a loop of its own, so that the cache misses of
	// keys that point elsewhere overlap.
	moves := make([]move[K, V], 0, moveBatch+2*flatSlots)
	for i := start; i < end; i++ {
		g := t.at(i)
		for s := usedSlots(g.tags.Load()); s != 0; s = s.rest() {
			e := entryAt[K, V](g, s.first())
			moves = append(moves, move[K, V]{entry: e, isBox: !flat(unsafe.Sizeof(*e))})
		}
		for n := t.overflow[i].Load(); n != nil; n = n.next {
			moves = append(moves, move[K, V]{entry: &n.entry})
		}
		if len(moves) >= moveBatch || i == end-1 {
			dest.receive(moves)
			moves = moves[:0]
		}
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
// Only the first and the last can be shared with another chunk.
type destination[K comparable, V any] struct {
	t           *table[K, V]
	first, last uint64
}

func (d destination[K, V]) receive(moves []move[K, V]) {
	for i := range moves {
		moves[i].hash = hashKey(&d.t.hasher, moves[i].entry.key)
	}
	for _, m := range moves {
		// A NaN hashes differently each time, and can go anywhere.
		index := min(max(d.t.index(m.hash), d.first), d.last)
		c := cursor[K, V]{t: d.t, g: d.t.at(index), index: index, tag: tagOf(m.hash)}
		shared := index == d.first || index == d.last
		if shared {
			c.g.lock()
		}
		tags := c.g.tags.Load()
		if free := d.t.freeSlots(tags); m.isBox && free != 0 {
			*(**entry[K, V])(c.g.slot(free.first(), unsafe.Sizeof(*m.entry))) = m.entry
			c.g.setTags(tags | c.tag.in(free.first()))
		} else {
			c.insert(m.entry.key, m.entry.value)
		}
		if shared {
			c.g.unlock()
		}
	}
}
