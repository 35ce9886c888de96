// Package sample holds generated codecs for the tests and examples of package sbmp.
package sample

import "time"

//go:generate go run ../../../cmd/hotline gen -type Order -version 2

// An Order is in its second version. The first had a 32-bit Quantity, a Venue,
// Comment under the name Note, and neither Urgent nor Fill.Fee.
type Order struct {
	ID       uint64
	Symbol   string
	Quantity int64
	Urgent   bool
	Fills    []Fill
	Comment  []byte `sbmp:"Note"`
}

// A Fill is part of an Order.
type Fill struct {
	Price float64
	Fee   uint16
}

//go:generate go run ../../../cmd/hotline gen -type Every,Empty

// Empty has no fields.
type Empty struct{}

// Every has a field of every kind that can be encoded.
type Every struct {
	Numbers
	Named   Named
	Text    string
	Bytes   []byte
	Digest  [4]byte
	Floats  []float32
	Ints    []int
	Flags   []bool
	Words   [2]string
	Grid    [2][2]int16
	Rows    [][]uint16
	Deep    [][][][]int8
	Fills   [2]Fill
	Orders  []Order
	Inline  struct{ A, B int8 }
	None    [0]string
	Nothing [3]struct{}

	private uint8
	_       [8]byte
	Skipped map[string]int `sbmp:"-"`
}

// Numbers has every predeclared scalar type.
type Numbers struct {
	Bool bool
	I8   int8
	I16  int16
	I32  int32
	I64  int64
	Int  int
	U8   uint8
	U16  uint16
	U32  uint32
	U64  uint64
	Uint uint
	F32  float32
	F64  float64
	C64  complex64
	C128 complex128
}

// Named has types that are declared from the predeclared ones.
type Named struct {
	Wait   time.Duration
	Month  time.Month
	Flag   flag
	Name   name
	Ratio  ratio
	Signal signal
	Levels levels
}

type (
	flag   bool
	name   string
	ratio  float32
	signal complex64
	level  uint8
	levels []level
)
