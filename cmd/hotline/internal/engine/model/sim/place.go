package sim

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/names"
)

// place says what lies at an address now.
func (m *machine) place(addr uint64) (names.Place, class) {
	if o := m.heap.find(addr); o.born != 0 {
		return m.heapPlace(o.class, int64(o.size), int64(addr-o.addr)), o.class
	}
	return m.Namer.Global(addr), class{}
}

func (m *machine) heapPlace(c class, size, offset int64) names.Place {
	return names.Place{Heap: true, Type: m.tables.Types[c.typ], Allocated: c.stack, Size: size, Offset: offset}
}

// A shape identifies one part of a type, so that all its objects or elements are counted
// together.
type shape struct {
	class        class
	global       string
	size, offset int64
}

// shape returns the shape of the size bytes at start, which stack accessed at
// addr, and how far they lie past the first such bytes of their object.
func (m *machine) shape(addr, start, size uint64, stack uint32) (s shape, folded int64) {
	p, c := m.place(addr)
	if p.Size == 0 { // Memory that the runtime did not allocate is known only by its users.
		return shape{class: class{stack: stack}}, 0
	}
	p.Offset -= int64(addr - start)
	first := p.Fold(int64(size))
	return shape{class: c, global: p.Variable, size: p.Size, offset: first}, p.Offset - first
}

// A holder is a place that points to an object: a field of some class of objects, or a global.
type holder struct {
	class        class
	size, offset int64
	global       uint64
}

// maxHolders bounds the holders remembered for a class.
const maxHolders = 32

func (m *machine) noteHolder(pointer, at uint64) {
	target := m.heap.find(pointer)
	if target.born == 0 {
		return
	}
	h := holder{global: at}
	if o := m.heap.find(at); o.born != 0 {
		p := m.heapPlace(o.class, int64(o.size), int64(at-o.addr))
		h = holder{class: o.class, size: p.Size, offset: p.Fold(8)}
	}
	votes := m.holders[target.class]
	if votes == nil {
		votes = map[holder]int{}
		m.holders[target.class] = votes
	}
	if len(votes) < maxHolders || votes[h] > 0 {
		votes[h]++
	}
}

// holdersOf returns the places that point to objects of a class: globals
// first, then the fields that were seen most.
func (m *machine) holdersOf(c class) []names.Place {
	votes := m.holders[c]
	var places []names.Place
	for _, h := range slices.SortedFunc(maps.Keys(votes), func(a, b holder) int {
		return cmp.Or(cmp.Compare(b.global, a.global), cmp.Compare(votes[b], votes[a]),
			cmp.Compare(a.class.stack, b.class.stack), cmp.Compare(a.offset, b.offset))
	}) {
		if h.global != 0 {
			places = append(places, m.Namer.Global(h.global))
		} else {
			places = append(places, m.heapPlace(h.class, h.size, h.offset))
		}
	}
	return places
}
