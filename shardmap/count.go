package shardmap

import (
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/procpin"
)

// A count is the number of entries. Once writers contend for it, it is kept per
// processor, so that writers to different groups share nothing.
type count struct {
	shared atomic.Int64 // what was added before there were cells
	meter  procpin.Meter
	cells  procpin.Table[countCell]
}

type countCell struct {
	n       procpin.Tally
	checked int64 // n when this processor last had the table's size checked
	_       [cacheline.Size - 16]byte
}

// add adds delta, and reports whether to compare the total with the size of the
// table l. Summing the cells reads every processor's line, so it must be rare.
func (c *count) add(delta int64, l *layout) (check bool) {
	cells := c.cells.Cells()
	if cells == nil {
		n := int(c.shared.Add(delta))
		if c.meter.Use() {
			c.cells.Grow(0)
		}
		return n > l.most || n < l.fewest && delta < 0
	}
	for limit := int64(min(max(l.groups/16, 16), 256)); ; {
		id := procpin.Pin()
		if uint(id) < uint(len(cells)) {
			cell := &cells[id]
			cell.n.Add(delta)
			n := cell.n.Load()
			if check = uint64(n-cell.checked+limit) > uint64(2*limit); check {
				cell.checked = n
			}
			procpin.Unpin(id)
			return check
		}
		procpin.Unpin(id)
		cells = c.cells.Grow(id)
	}
}

func (c *count) total() int {
	n := c.shared.Load()
	for cell := range c.cells.All() {
		n += cell.n.Load()
	}
	return int(max(n, 0)) // a delete may be counted before its insert
}
