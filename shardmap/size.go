package shardmap

import (
	"math"
	"math/bits"
	"unsafe"
)

const (
	// Loads are entries for each slot. Above maxLoad, too many keys overflow, and
	// below minLoad a table shrinks.
	maxLoad    = 0.80
	maxNewLoad = 0.72
	minLoad    = 0.04

	// A table of up to keptBytes never shrinks: a map that is filled and emptied
	// again and again would spend most of its time on resizing.
	keptBytes = 64 << 10

	// A contended count is checked only now and then. A list longer than longList,
	// or any list in a table of fewer than smallTable groups, has it checked at once.
	longList   = 6
	smallTable = 16

	// The allocator rounds anything over minPaged bytes up to whole pages.
	page, minPaged = 8 << 10, 32 << 10
)

// groupsFor returns how many groups to give n entries.
//
// The emptier a table, the fewer lookups take a branch that the processor did
// not expect. So a table takes nearly all of its budget, which is the memory of
// the usual design: separate entries, and a power of two of 64-byte buckets
// that hold five pointers each and are at most three quarters full.
func groupsFor[K comparable, V any](n int) int {
	if n <= 1 {
		return 1
	}
	buckets := uint64(1) << bits.Len64(uint64(float64(n-1)/(5*0.75)))
	entrySize := unsafe.Sizeof(entry[K, V]{})
	budget, slots := float64(64*buckets), boxedSlots
	if flat(entrySize) {
		budget, slots = budget+float64(n)*float64(entrySize), flatSlots
	}
	atLoad := func(n int, load float64) int { return int(math.Ceil(float64(n) / load / float64(slots))) }
	// A group has an overflow pointer too, and a tenth is left for the lists.
	size := int(groupSize(entrySize))
	want, least := max(int(0.9*budget/float64(size+8)), atLoad(n, maxNewLoad)), atLoad(n, maxLoad)
	// Lasting until the budget next doubles saves a resize, and is worth that tenth.
	if lasting := atLoad(int(float64(buckets)*5*0.75)+1, maxLoad); float64(lasting*(size+8)) <= budget {
		want, least = max(want, lasting), lasting
	}
	if bytes := want * size; bytes > minPaged && bytes&^(page-1)/size > least {
		return bytes &^ (page - 1) / size
	} else if bytes > minPaged {
		return (bytes + page - 1) &^ (page - 1) / size
	}
	return want
}

// setBounds decides between what lengths the table suits a map of that capacity.
func (l *layout) setBounds(capacity int) {
	slots := int(l.groups) * bits.OnesCount64(uint64(l.allSlots))
	l.most = int(maxLoad * float64(slots))
	if l.groups == 1 {
		l.most = slots + 2 // a short list costs less than a second table
	}
	if fewest := int(minLoad * float64(slots)); l.bytes() > keptBytes && capacity < fewest {
		l.fewest = fewest
	}
}

// nextSize returns how many groups should replace l's, which do not suit n entries.
func nextSize[K comparable, V any](l *layout, n int) int {
	if have := int(l.groups); n > l.most {
		// A small table costs little, and a resize more.
		return max(groupsFor[K, V](n), min(4*have, 64), min(2*have, 256), have+have/4)
	}
	return groupsFor[K, V](n)
}
