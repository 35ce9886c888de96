package shardmap

import (
	"math"
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
)

// Loads are entries for each slot. Above maxLoad too many keys overflow, and
// below newLoad a growing map would waste memory.
const (
	maxLoad = 0.80
	newLoad = 0.56
	minLoad = 0.10

	// The count is checked only now and then. A list longer than longList, or
	// any list in a table of fewer than smallTable groups, has it checked at once.
	longList   = 6
	smallTable = 16

	// chunk is how many groups a writer claims at a time when it helps a resize.
	chunk = 128
	// moveBatch is how many entries it hashes at a time.
	moveBatch = 48
)

// groupsFor returns how many groups hold n entries at the given load.
func groupsFor[K comparable, V any](n int, load float64) int {
	slots := boxedSlots
	if flat(unsafe.Sizeof(entry[K, V]{})) {
		slots = flatSlots
	}
	return max(1, int(math.Ceil(float64(n)/(load*float64(slots)))))
}

// emptyTable returns a table that shares nothing with an earlier one.
func (m *Map[K, V]) emptyTable() *table[K, V] {
	return newTable[K, V](groupsFor[K, V](m.capacity, maxLoad), newHasher[K](), cacheline.New[count]())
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
	n, have := t.count.total(), int(t.groups)
	want := max(groupsFor[K, V](n, newLoad), groupsFor[K, V](m.capacity, maxLoad))
	tooFull := groupsFor[K, V](n, maxLoad) > have
	tooEmpty := groupsFor[K, V](n, minLoad) < have && have > max(2*want, smallTable)
	if !tooFull && !tooEmpty || m.table.Load() != t {
		return
	}
	if tooFull {
		want = max(want, min(4*have, smallTable)) // a small table costs little, a resize more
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
