// Package shapes holds the structs whose layout is easiest to get wrong.
package shapes

import "sync/atomic"

type Holes struct {
	a bool
	b int64
	c uint16
	d complex64
	e complex128
}

type EndsEmpty struct {
	n int32
	z struct{}
}

type AllEmpty struct {
	a [0]int64
	b struct{}
}

type Aligned struct {
	a int32
	n atomic.Int64
	b byte
}

type Nested struct {
	Holes
	s   string
	all [3]EndsEmpty
	i   any
	p   pair[byte, int64]
}

type pair[A, B any] struct {
	a A
	b B
}
