package shardmap

import (
	"math/bits"
	"reflect"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
)

// A table is a fixed number of groups. A map replaces its table to grow, to
// shrink and to clear.
type table[K comparable, V any] struct {
	layout
	hasher
	wordValues bool // a V is written by a single store
	// overflow holds each group's list. It is apart from the groups so that
	// they fill whole lines, and hold no pointer unless the entries do.
	overflow []atomic.Pointer[node[K, V]]
	count    *count // handed on when the table is resized

	startResize sync.Once
	resize      *resize[K, V]
}

// A layout locates the groups.
type layout struct {
	base     unsafe.Pointer
	groups   uint64
	stride   uintptr
	allSlots slotSet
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

func (l *layout) freeSlots(tags uint64) slotSet { return l.allSlots &^ slotSet(tags) }

// allocate returns the layout of n zero groups of type G.
func allocate[G any](n, slots int) layout {
	groups := cacheline.MakeSlice[G](n)
	l := layout{base: unsafe.Pointer(&groups[0]), groups: uint64(n), stride: unsafe.Sizeof(groups[0])}
	l.allSlots = highBits >> (8 * (flatSlots - slots))
	return l
}

func newTable[K comparable, V any](groups int, h hasher, c *count) *table[K, V] {
	t := cacheline.New[table[K, V]]()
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
	t.hasher, t.count, t.wordValues = h, c, isWord(reflect.TypeFor[V]())
	t.overflow = cacheline.MakeSlice[atomic.Pointer[node[K, V]]](groups)
	return t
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

// snapshot returns the entries of one group, reusing buf.
func (t *table[K, V]) snapshot(index uint64, buf []entry[K, V]) []entry[K, V] {
	g := t.at(index)
retry:
	buf = buf[:0]
	version := g.version.Load()
	tags := g.tags.Load()
	for s := usedSlots(tags); s != 0; s = s.rest() {
		e := entryAt[K, V](g, s.first())
		if e == nil {
			goto retry
		}
		buf = append(buf, entry[K, V]{e.value, e.key})
	}
	list := t.overflow[index].Load()
	if !g.unchanged(version) {
		goto retry
	}
	for inSlots := buf; list != nil; list = list.next {
		// A key on the move is in both places for a moment, and the slot counts.
		if !holds(inSlots, list.key) {
			buf = append(buf, list.entry)
		}
	}
	return buf
}

func holds[K comparable, V any](entries []entry[K, V], key K) bool {
	for i := range entries {
		if entries[i].key == key {
			return true
		}
	}
	return false
}
