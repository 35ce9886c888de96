package pool

import (
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
)

// listSize is the most objects that one processor keeps.
const listSize = 64

// A list is one processor's stack of idle objects. Only a goroutine pinned to
// that processor changes it, until it is retired.
type list struct {
	n     counter // objects held
	limit uint64  // n may rise to this: so many are charged to the budget
	items [listSize]unsafe.Pointer

	reuses, allocs, puts, frees counter

	lastUse uint64 // calls counted at the last sweep; guarded by store.mu
}

// pop removes the newest object, of which there must be one.
func (l *list) pop() unsafe.Pointer {
	n := l.n.own() - 1
	x := l.items[n%listSize]
	l.items[n%listSize] = nil
	l.reuses.increment()
	l.n.set(n)
	return x
}

func (l *list) hasRoom() bool { return l.n.own() < l.limit }

// push adds x, for which there must be room.
func (l *list) push(x unsafe.Pointer) {
	n := l.n.own()
	l.items[n%listSize] = x
	l.puts.increment()
	l.n.set(n + 1)
}

// poolable reports whether x starts a cache line. Two such objects cannot share one.
func poolable(x unsafe.Pointer) bool { return x != nil && uintptr(x)%cacheline.Size == 0 }

func (l *list) stats() Stats {
	return Stats{
		Reuses: l.reuses.load(), Allocs: l.allocs.load(), Puts: l.puts.load(), Frees: l.frees.load(),
		Idle: int(l.n.load()),
	}
}
