package shardmap

import (
	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/procpin"
)

// A count is the number of entries, kept per processor so that writers to
// different groups share nothing.
type count struct {
	cells procpin.Table[countCell]
}

type countCell struct {
	n       procpin.Tally
	checked int64 // n when this processor last had the table's size checked
	_       [cacheline.Size - 16]byte
}

// add adds delta, and reports whether this processor's part has drifted far
// enough to compare the total with a table of that many groups. Summing reads
// every processor's line, so it must be rare.
func (c *count) add(delta int64, groups uint64) (check bool) {
	limit := int64(min(max(groups/16, 16), 256))
	for cells := c.cells.Cells(); ; {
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
	var n int64
	for cell := range c.cells.All() {
		n += cell.n.Load()
	}
	return int(max(n, 0)) // a delete may be counted before its insert
}
