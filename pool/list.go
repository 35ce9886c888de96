package pool

import (
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/procpin"
)

// listSize is the most objects that one processor keeps.
const listSize = 64

// A list is one processor's stack of idle objects. Only a goroutine pinned to
// that processor changes it, until it is retired.
type list struct {
	n     procpin.Tally // objects held
	limit int           // n may rise to this: so many are charged to the budget
	items [listSize]unsafe.Pointer

	reuses, allocs, puts, frees procpin.Tally

	lastUse int64 // calls counted at the last sweep; guarded by store.mu
}

func (l *list) len() int { return int(l.n.Load()) }

// pop removes the newest object, of which there must be one.
func (l *list) pop() unsafe.Pointer {
	n := uint(l.len() - 1)
	x := l.items[n%listSize]
	l.items[n%listSize] = nil
	l.reuses.Add(1)
	l.n.Add(-1)
	return x
}

func (l *list) hasRoom() bool { return l.len() < l.limit }

// push adds x, for which there must be room.
func (l *list) push(x unsafe.Pointer) {
	n := uint(l.len())
	l.items[n%listSize] = x
	l.puts.Add(1)
	l.n.Add(1)
}

// poolable reports whether x starts a cache line. Two such objects cannot share one.
func poolable(x unsafe.Pointer) bool { return x != nil && uintptr(x)%cacheline.Size == 0 }

func (l *list) stats() Stats {
	return Stats{
		Reuses: uint64(l.reuses.Load()), Allocs: uint64(l.allocs.Load()), Puts: uint64(l.puts.Load()), Frees: uint64(l.frees.Load()),
		Idle: l.len(),
	}
}
