package debuginfo

import (
	"encoding/binary"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A slice whose pointer is in register 3 and whose capacity is on the stack.
var (
	sliceExpr   = []byte{opReg0 + 3, opPiece, 8, opPiece, 8, opFbreg, 0xb8, 0x7e, opPiece, 8}
	slicePieces = []Piece{
		{Low: 0x4010, High: 0x4020, Size: 8, Register: 3},
		{Low: 0x4010, High: 0x4020, Offset: 16, Size: 8, Register: InFrame, Frame: -200},
	}
)

func words(ws ...uint64) (b []byte) {
	for _, w := range ws {
		b = binary.LittleEndian.AppendUint64(b, w)
	}
	return b
}

func TestLocationLists(t *testing.T) {
	list := append([]byte{listBaseAddressx, 1, listOffsetPair, 0x10, 0x20, byte(len(sliceExpr))}, sliceExpr...)
	if diff := cmp.Diff(slicePieces, readList(append(list, 0), words(0x1000, 0x4000))); diff != "" {
		t.Errorf("DWARF 5 (-want +got):\n%s", diff)
	}
	old := append(append(words(^uint64(0), 0x4000, 0x10, 0x20), byte(len(sliceExpr)), 0), sliceExpr...)
	if diff := cmp.Diff(slicePieces, readOldList(append(old, words(0, 0)...), 0x1000)); diff != "" {
		t.Errorf("DWARF 4 (-want +got):\n%s", diff)
	}
}

func FuzzLocationLists(f *testing.F) {
	f.Add(append([]byte{listBaseAddressx, 0xff, 0xff, 0xff, 0x7f, listOffsetPair, 1, 2, 0xff, 0x01}, sliceExpr...))
	f.Fuzz(func(t *testing.T, list []byte) {
		for _, pieces := range [][]Piece{readList(list, list), readOldList(list, 0)} {
			if len(pieces) > len(list) {
				t.Errorf("%d pieces from %d bytes", len(pieces), len(list))
			}
		}
	})
}
