package percpu

import (
	"sync/atomic"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/inline"
	"github.com/hotline-go/hotline/internal/procpin"
)

// A Counter is an int64 that any number of cores can add to without touching a
// shared cache line. It is an atomic integer in 64 bytes until it is contended,
// and then takes a line for each processor. The zero value is 0. It must not be
// copied after first use.
//
// It is for statistics. It orders no other memory, and Add returns no total:
// use [atomic.Int64] for IDs, limits and reference counts.
type Counter struct {
	_      [24]byte     // no two Counters' words share a 64-byte line
	shared atomic.Int64 // what was added before there were cells, less what Reset took
	cells  procpin.Table[counterCell]
	meter  procpin.Meter
	_      [16]byte
}

type counterCell struct {
	procpin.Tally
	_ [cacheline.Size - unsafe.Sizeof(procpin.Tally{})]byte
}

// Add adds delta, which may be negative. The total wraps as an int64 does.
func (c *Counter) Add(delta int64) {
	inline.Do(func() {
		cells := c.cells.Cells()
		if cells == nil {
			if c.shared.Add(delta); c.meter.Use() {
				c.cells.Grow(0)
			}
			return
		}
		id := procpin.Pin()
		if uint(id) < uint(len(cells)) {
			cells[id].Add(delta)
			procpin.Unpin(id)
			return
		}
		procpin.Unpin(id)
		c.shared.Add(delta)
		c.cells.Grow(id)
	})
}

// Load returns the total, in time proportional to GOMAXPROCS. It includes every
// Add that happened before it, and any subset of those that run beside it.
func (c *Counter) Load() int64 {
	shared := c.shared.Load()
	return shared + c.sum()
}

// Reset sets the counter to zero and returns what it held. A concurrent Add is
// either in the result or left in the counter: none is lost or counted twice.
func (c *Counter) Reset() int64 {
	for {
		shared := c.shared.Load()
		if sum := c.sum(); c.shared.CompareAndSwap(shared, -sum) {
			return shared + sum
		}
	}
}

func (c *Counter) sum() (n int64) {
	for cell := range c.cells.All() {
		n += cell.Load()
	}
	return n
}
