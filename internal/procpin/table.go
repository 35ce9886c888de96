package procpin

import (
	"iter"
	"runtime"
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
)

// A Table holds a T for each index. T must pad itself to whole cache lines.
// The zero value is empty and ready to use.
//
// Cells never move. When an index outgrows the table, a new set of zero cells
// takes over, and All goes on yielding the old ones too.
type Table[T any] struct {
	newest atomic.Pointer[generation[T]]
}

type generation[T any] struct {
	cells []T
	older *generation[T]
}

// Cells returns the cells by index. A cell stays its index's own even after the
// table has grown, so the call may come before Pin.
func (t *Table[T]) Cells() []T {
	if g := t.newest.Load(); g != nil {
		return g.cells
	}
	return nil
}

// Grow is Cells, with room made for index id. It allocates, so the caller must
// not be pinned.
func (t *Table[T]) Grow(id int) []T {
	for {
		old, had := t.newest.Load(), 0
		if old != nil {
			if had = len(old.cells); id < had {
				return old.cells
			}
		}
		g := cacheline.New[generation[T]]()
		g.cells = cacheline.MakeSlice[T](max(id+1, 2*had, runtime.GOMAXPROCS(0)))
		g.older = old
		t.newest.CompareAndSwap(old, g)
	}
}

// All yields every cell that Cells or Grow has returned so far.
func (t *Table[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for g := t.newest.Load(); g != nil; g = g.older {
			for i := range g.cells {
				if !yield(&g.cells[i]) {
					return
				}
			}
		}
	}
}
