package pool

import (
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/procpin"
)

const (
	// listSize is the most objects that a processor keeps for having put them.
	listSize = 64

	// deepSize is the most that it keeps if it has also been getting so many.
	deepSize = 1024

	// lenBits is how many bits of list.state hold the length.
	lenBits = 11
)

// A list is one processor's stack of idle objects. Only a goroutine pinned to
// that processor changes it, until it is retired.
type list struct {
	// top is a place beside the stack that a Get and a Put try first. Its address
	// depends on nothing that they store, so the processor can overlap them.
	top     unsafe.Pointer
	turns   procpin.Tally // how often top was filled or emptied: odd while it is full
	topShut int64         // 1 until top is charged to the budget, and then 0

	// state is the length plus the number of pops shifted left by lenBits. The
	// number of pushes follows from those, so a call updates this word alone.
	state procpin.Tally
	limit int              // the length may rise to this: so many are charged to the budget
	items []unsafe.Pointer // at least limit long; at first, those of shallow

	shallow [listSize + 1]unsafe.Pointer

	allocs, refused procpin.Tally

	// Guarded by store.mu.
	refilled int64  // objects taken from the depot, less those given to it
	lastUse  uint64 // calls counted at the last sweep
}

func (l *list) len() int { return int(l.state.Load() & (1<<lenBits - 1)) }

func (l *list) hasTop() bool   { return l.turns.Load()&1 != 0 }
func (l *list) wantsTop() bool { return l.turns.Load()&1|l.topShut == 0 }

// swapTop fills or empties top.
func (l *list) swapTop(x unsafe.Pointer) (old unsafe.Pointer) {
	old, l.top = l.top, x
	l.turns.Add(1)
	return old
}

func (l *list) at(i int) *unsafe.Pointer {
	return (*unsafe.Pointer)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(l.items)), uintptr(i)*unsafe.Sizeof(l.items[0])))
}

// pop removes the newest of the n objects, of which there must be one.
func (l *list) pop(n int) unsafe.Pointer {
	item := l.at(n - 1)
	x := *item
	*item = nil
	l.state.Add(1<<lenBits - 1)
	return x
}

// push adds x after the n objects, which must be fewer than the limit.
func (l *list) push(n int, x unsafe.Pointer) {
	*l.at(n) = x
	l.state.Add(1)
}

// moved accounts for n objects that came from the depot, with their charges, or
// went there if n is negative.
func (l *list) moved(n int) {
	l.state.Add(int64(n))
	l.limit += n
	l.refilled += int64(n)
}

// poolable reports whether x starts a cache line. Two such objects cannot share one.
func poolable(x unsafe.Pointer) bool { return x != nil && uintptr(x)%cacheline.Size == 0 }

// stats returns the list's counts. The caller holds store.mu.
func (l *list) stats() Stats {
	state, refused := uint64(l.state.Load()), uint64(l.refused.Load())
	pops, n := state>>lenBits, int(state&(1<<lenBits-1))
	turns := uint64(l.turns.Load())
	return Stats{
		Reuses: pops + turns/2, Allocs: uint64(l.allocs.Load()),
		Puts: pops + uint64(int64(n)-l.refilled) + refused + (turns+1)/2, Frees: refused,
		Idle: n + int(turns&1),
	}
}
