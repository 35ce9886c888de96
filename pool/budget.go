package pool

import (
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
)

// A budget is what a pool may still retain. Objects in a depot are charged one
// by one, and a list is charged for its limit whether or not it is that full, so
// that Get and Put do not touch the budget.
type budget struct {
	maxBytes, maxObjects int
	_                    cacheline.Pad
	bytes, objects       allowance
}

func newBudget(c config) *budget {
	b := cacheline.New[budget]()
	b.maxBytes, b.maxObjects = c.maxBytes, c.maxObjects
	b.bytes.left.Store(int64(c.maxBytes))
	b.objects.left.Store(int64(c.maxObjects))
	return b
}

// charge reserves room for up to n objects of the given size, and returns for how many.
func (b *budget) charge(n, size int) int {
	counted := b.objects.take(n, 1)
	n = b.bytes.take(counted, size)
	b.objects.give(counted-n, 1)
	return n
}

func (b *budget) refund(n, size int) {
	b.bytes.give(n, size)
	b.objects.give(n, 1)
}

// exhausted reports whether a charge would fail, without writing.
func (b *budget) exhausted(size int) bool {
	return b.objects.left.Load() < 1 || b.bytes.left.Load() < int64(size)
}

// capacity returns how many objects of the given size the whole budget covers.
func (b *budget) capacity(size int) int { return min(b.maxBytes/size, b.maxObjects) }

type allowance struct{ left atomic.Int64 }

// take removes up to n units, and returns how many.
func (a *allowance) take(n, unit int) int {
	for {
		left := a.left.Load()
		got := min(int64(n), left/int64(unit))
		if got == 0 || a.left.CompareAndSwap(left, left-got*int64(unit)) {
			return int(got)
		}
	}
}

func (a *allowance) give(n, unit int) {
	if n > 0 {
		a.left.Add(int64(n) * int64(unit))
	}
}
