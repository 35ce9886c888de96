package shardmap

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/hotline-go/hotline/internal/publish"
)

// The map is sharded into groups of a few slots, each with its own lock. A key
// lives in the group that its hash selects: in a slot or, if those are full, in
// the group's overflow list.
//
// A reader loads version and tags, copies a slot, and loads version again. Only
// if that is unchanged does it look at the copy. Writers keep three rules:
//
//  1. A slot is filled before its tag is set.
//  2. Between clearing a tag and touching its slot, version changes.
//  3. A slot whose tag is set changes only by one store of one word.
//
// So unlike a sequence lock, a group has no state that means "being written". A
// reader tries again only because a writer has moved on, and never waits for
// one that has stalled.

// A group is the header that precedes the slots.
type group struct {
	// tags has a byte for each slot: zero if it is free, and otherwise 0x80 and
	// seven bits of the key's hash. The top byte is a filter, with a bit set
	// for each key in the overflow list. See also movedTags.
	tags    atomic.Uint64
	version atomic.Uint32
	state   atomic.Uint32 // the writers' lock
}

// entry has its value first because an empty last field would take up a word.
type entry[K comparable, V any] struct {
	value V
	key   K
}

// Small entries lie in the slots, which saves an allocation for each write and
// a cache miss for each read. Larger ones would waste too much in free slots,
// so those slots point to entries that never change.
const (
	maxFlatEntry = 32
	flatSlots    = 7 // 128 bytes with 16-byte entries
	boxedSlots   = 6 // 64 bytes
)

//nolint:unused // it gives the collector the layout; the fields are reached by address
type flatGroup[K comparable, V any] struct {
	group
	slots [flatSlots]entry[K, V]
}

// paddedGroup rounds a flatGroup up to whole lines, where that costs little.
//
//nolint:unused // as flatGroup
type paddedGroup[K comparable, V, Pad any] struct {
	flatGroup[K, V]
	_ Pad
}

//nolint:unused // it gives the collector the layout; the fields are reached by address
type boxedGroup[K comparable, V any] struct {
	group
	slots [boxedSlots]atomic.Pointer[entry[K, V]]
}

// flat reports whether entries of the given size lie in the slots. For any one
// map type it is a constant, and the compiler drops the other branch.
func flat(entrySize uintptr) bool { return canCopySlots && 0 < entrySize && entrySize <= maxFlatEntry }

// groupSize returns the size of a group, given that of an entry.
func groupSize(entrySize uintptr) uintptr {
	switch {
	case !flat(entrySize):
		return unsafe.Sizeof(boxedGroup[int, int]{})
	case entrySize == 24, entrySize == 32:
		return entrySize * 8
	}
	return unsafe.Sizeof(group{}) + (flatSlots*entrySize+7)&^7
}

// slot returns the address of slot i, given the size of an entry.
func (g *group) slot(i uint, entrySize uintptr) unsafe.Pointer {
	if !flat(entrySize) {
		entrySize = unsafe.Sizeof(uintptr(0))
	}
	return unsafe.Add(unsafe.Pointer(g), unsafe.Sizeof(*g)+uintptr(i)*entrySize)
}

// entryAt returns the entry in slot i. Unless the caller holds the lock, it may
// be nil or changing.
func entryAt[K comparable, V any](g *group, i uint) *entry[K, V] {
	var e *entry[K, V]
	p := g.slot(i, unsafe.Sizeof(*e))
	if !flat(unsafe.Sizeof(*e)) {
		p = atomic.LoadPointer((*unsafe.Pointer)(p))
	}
	return (*entry[K, V])(p)
}

// A tag is the byte that stands for a key in group.tags.
type tag uint8

func tagOf(hash uint64) tag { return tag(hash) | 0x80 }

// in returns the tag as it appears in group.tags for slot i.
func (t tag) in(i uint) uint64 { return uint64(t) << (i * 8 & 63) }

// filterBit returns the tag's bit in the overflow filter.
func (t tag) filterBit() uint64 { return 1 << (56 | t&7) }

// mayOverflow reports whether a key with this tag can be in the overflow list.
func (t tag) mayOverflow(tags uint64) bool { return tags&t.filterBit() != 0 }

const (
	anyTag     tag = 0xff
	filterBits     = 0xff << 56
	lowBits        = 0x00_01010101010101
	highBits       = 0x00_80808080808080
)

// A slotSet has the high bit of a byte set for each slot in it.
type slotSet uint64

// matches returns the slots that hold tag t. Now and then it includes another
// slot, but never a free one.
func (t tag) matches(tags uint64) slotSet {
	x := tags ^ lowBits*uint64(t)
	return slotSet((x - lowBits) &^ x & highBits)
}

func usedSlots(tags uint64) slotSet { return slotSet(tags & highBits) }

// movedTags returns what replaces tags when a group moves to a newer table. No
// tag matches it and every tag may overflow, so a lookup takes its slow path. The
// slots stay as they are, and the low bit of each byte says which were in use.
func movedTags(tags uint64) uint64 { return filterBits | tags&highBits>>7 | movedBit }

const movedBit = 2

func hasMoved(tags uint64) bool           { return tags&(0x80|movedBit) == movedBit }
func slotsBeforeMove(tags uint64) slotSet { return slotSet(tags & lowBits << 7) }

func (s slotSet) first() uint   { return uint(bits.TrailingZeros64(uint64(s))) / 8 }
func (s slotSet) rest() slotSet { return s & (s - 1) }

// unchanged reports whether what was copied since version was loaded is valid.
func (g *group) unchanged(version uint32) bool {
	loadFence()
	return g.version.Load() == version
}

// setTags needs no full fence, because unlock follows and is one.
func (g *group) setTags(tags uint64) { publish.Uint64(&g.tags, tags) }

// invalidate makes the group's current readers try again.
func (g *group) invalidate() {
	publish.Uint32(&g.version, g.version.Load()+1)
	storeFence()
}
