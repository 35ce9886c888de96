package shardmap

import (
	"math/bits"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
)

// A table is a fixed number of groups. A map replaces its table to grow, to
// shrink and to clear. It takes two 64-byte lines, which the allocator aligns.
type table[K comparable, V any] struct {
	layout
	hasher
	// overflow holds each group's list. It is apart from the groups so that
	// they fill whole lines, and hold no pointer unless the entries do.
	overflow *atomic.Pointer[node[K, V]]
	lineage  *lineage[K, V]

	wordValues bool        // a V is written by a single store
	resizing   atomic.Bool // somebody is making resize, or has
	resize     atomic.Pointer[resize[K, V]]
}

// A lineage is what a table hands on when it is resized, but not when it is
// cleared. It fills 64 bytes, so that it has a line to itself.
type lineage[K comparable, V any] struct {
	count count
	// unequal lists the keys that are not equal to themselves, such as NaN. They
	// have no steady hash, and nothing can find, change or delete them.
	unequal atomic.Pointer[node[K, V]]
	_       [32]byte
}

// A layout locates the groups.
type layout struct {
	base     unsafe.Pointer
	groups   uint64
	stride   uintptr
	allSlots slotSet

	fewest, most int // the lengths that it suits
}

// index selects a group by the hash's high bits. It works for any number of
// groups, so a table can grow by less than double, and it keeps hashes in
// order, so a resize walks both tables from start to end.
func (l *layout) index(hash uint64) uint64 {
	i, _ := bits.Mul64(hash, l.groups)
	return i
}

// group returns hash's group. Its size is passed in to make it a constant.
func (l *layout) group(hash uint64, size uintptr) *group {
	return (*group)(unsafe.Add(l.base, uintptr(l.index(hash))*size))
}

func (l *layout) at(i uint64) *group { return (*group)(unsafe.Add(l.base, uintptr(i)*l.stride)) }

func (l *layout) bytes() uintptr { return uintptr(l.groups) * l.stride }

func (l *layout) freeSlots(tags uint64) slotSet { return l.allSlots &^ slotSet(tags) }

// allocate returns the layout of n zero groups of type G.
func allocate[G any](n, slots int) layout {
	var groups []G
	if n <= 2*smallTable { // where aligning would cost more than it saves
		groups = make([]G, n)
	} else {
		groups = cacheline.MakeSlice[G](n)
	}
	l := layout{base: unsafe.Pointer(&groups[0]), groups: uint64(n), stride: unsafe.Sizeof(groups[0])}
	l.allSlots = highBits >> (8 * (flatSlots - slots))
	return l
}

func newTable[K comparable, V any](groups, capacity int, h hasher, l *lineage[K, V]) *table[K, V] {
	t := new(table[K, V])
	switch size := unsafe.Sizeof(entry[K, V]{}); {
	case !flat(size):
		t.layout = allocate[boxedGroup[K, V]](groups, boxedSlots)
	case size == 24:
		t.layout = allocate[paddedGroup[K, V, [8]byte]](groups, flatSlots)
	case size == 32:
		t.layout = allocate[paddedGroup[K, V, [16]byte]](groups, flatSlots)
	default:
		t.layout = allocate[flatGroup[K, V]](groups, flatSlots)
	}
	t.setBounds(capacity)
	t.hasher, t.lineage, t.wordValues = h, l, isWord(reflect.TypeFor[V]())
	t.overflow = &make([]atomic.Pointer[node[K, V]], groups)[0]
	return t
}

// list returns the head of a group's overflow list.
func (t *table[K, V]) list(index uint64) *atomic.Pointer[node[K, V]] {
	return (*atomic.Pointer[node[K, V]])(unsafe.Add(unsafe.Pointer(t.overflow), uintptr(index)*unsafe.Sizeof(*t.overflow)))
}

// isWord reports whether a 64-bit machine moves a value of type t in one piece.
func isWord(t reflect.Type) bool {
	switch kind := t.Kind(); kind {
	case reflect.Bool, reflect.Float32, reflect.Float64,
		reflect.Pointer, reflect.UnsafePointer, reflect.Chan, reflect.Func, reflect.Map:
		return true
	case reflect.Struct:
		return t.Size() == 0 || t.NumField() == 1 && isWord(t.Field(0).Type)
	default:
		return isInteger(kind)
	}
}

// A node is an entry in an overflow list. Lists never change once published.
type node[K comparable, V any] struct {
	entry[K, V]
	next *node[K, V]
	tag  tag
}

func (n *node[K, V]) find(key K, t tag) *entry[K, V] {
	for ; n != nil; n = n.next {
		if n.tag == t && n.key == key {
			return &n.entry
		}
	}
	return nil
}

// without returns the list less e, which must be in it.
func (n *node[K, V]) without(e *entry[K, V]) *node[K, V] {
	if &n.entry == e {
		return n.next
	}
	return &node[K, V]{n.entry, n.next.without(e), n.tag}
}

// summary returns the list's length, and its filter for group.tags.
func (n *node[K, V]) summary() (length int, filter uint64) {
	for ; n != nil; n = n.next {
		length++
		filter |= n.tag.filterBit()
	}
	return length, filter
}
