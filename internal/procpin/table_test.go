package procpin

import "testing"

func TestTableKeepsOldCells(t *testing.T) {
	var table Table[Tally]
	if len(table.Cells()) != 0 {
		t.Fatal("an empty table has a cell")
	}
	for id := range 3000 {
		cell := &table.Grow(id)[id]
		if cell != &table.Cells()[id] {
			t.Fatalf("Grow and Cells disagree on index %d", id)
		}
		cell.Add(1)
	}
	var sum, cells int64
	for cell := range table.All() {
		sum += cell.Load()
		cells++
	}
	if sum != 3000 || cells > 4*3000 {
		t.Errorf("%d cells sum to %d, want at most 12000 that sum to 3000", cells, sum)
	}
}
