package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"math"
)

// A Piece says where a part of a variable is while the program counter is from
// Low up to High.
type Piece struct {
	Low, High    uint64
	Offset, Size int64 // within the variable; a Size of zero is all of it
	// Register is a DWARF register number, or InFrame.
	Register int
	// Frame is the piece's offset from the caller's stack pointer.
	Frame int64
}

// InFrame is the Register of a piece that is on the stack.
const InFrame = -1

// The operations and list entries that Go's compiler writes.
const (
	opReg0, opReg31 = 0x50, 0x6f
	opRegx          = 0x90
	opFbreg         = 0x91
	opPiece         = 0x93
	opCallFrameCFA  = 0x9c

	listBaseAddressx = 0x01
	listOffsetPair   = 0x04
)

func (d *dwarfReader) pieces(e *dwarf.Entry, u *unit) []Piece {
	switch loc := e.Val(dwarf.AttrLocation).(type) {
	case []byte:
		return appendPieces(nil, loc, 0, math.MaxUint64)
	case int64:
		if u.addrBase == 0 {
			return readOldList(from(d.oldLists, loc), u.base)
		}
		return readList(from(d.lists, loc), from(d.addresses, u.addrBase))
	}
	return nil
}

// readList reads a DWARF 5 location list.
func readList(list, addresses []byte) (pieces []Piece) {
	var base uint64
	for c := cursor(list); ; {
		switch c.fixed(1) {
		case listBaseAddressx:
			address := cursor(from(addresses, int64(c.unsigned())*wordSize))
			base = address.fixed(wordSize)
		case listOffsetPair:
			low, high := c.unsigned(), c.unsigned()
			pieces = appendPieces(pieces, c.bytes(c.unsigned()), base+low, base+high)
		default:
			return pieces
		}
	}
}

// readOldList reads a DWARF 4 location list.
func readOldList(list []byte, base uint64) (pieces []Piece) {
	for c := cursor(list); ; {
		switch low, high := c.fixed(wordSize), c.fixed(wordSize); {
		case low == 0 && high == 0:
			return pieces
		case low == math.MaxUint64:
			base = high
		default:
			pieces = appendPieces(pieces, c.bytes(c.fixed(2)), base+low, base+high)
		}
	}
}

// appendPieces evaluates a location expression.
func appendPieces(pieces []Piece, expr []byte, low, high uint64) []Piece {
	p, located := Piece{Low: low, High: high}, false
	for c := cursor(expr); len(c) > 0; {
		switch op := c.fixed(1); {
		case opReg0 <= op && op <= opReg31:
			p.Register, located = int(op-opReg0), true
		case op == opRegx:
			p.Register, located = int(c.unsigned()&math.MaxInt16), true
		case op == opFbreg:
			p.Register, p.Frame, located = InFrame, c.signed(), true
		case op == opCallFrameCFA:
			p.Register, p.Frame, located = InFrame, 0, true
		case op == opPiece:
			if p.Size = int64(c.unsigned()); located {
				pieces = append(pieces, p)
			}
			p, located = Piece{Low: low, High: high, Offset: p.Offset + p.Size}, false
		default:
			return pieces
		}
	}
	if located {
		pieces = append(pieces, p)
	}
	return pieces
}

func from(b []byte, offset int64) []byte {
	if offset < 0 || offset > int64(len(b)) {
		return nil
	}
	return b[offset:]
}

// A cursor consumes bytes, and yields zeros past their end.
type cursor []byte

func (c *cursor) bytes(n uint64) []byte {
	b := (*c)[:min(n, uint64(len(*c)))]
	*c = (*c)[len(b):]
	return b
}

func (c *cursor) fixed(n uint64) uint64 {
	var word [wordSize]byte
	copy(word[:], c.bytes(n))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) unsigned() uint64 {
	x, n := binary.Uvarint(*c)
	if n <= 0 {
		n = len(*c)
	}
	*c = (*c)[n:]
	return x
}

func (c *cursor) signed() int64 {
	before := len(*c)
	x := c.unsigned()
	spare := max(0, 64-7*(before-len(*c)))
	return int64(x) << spare >> spare
}
