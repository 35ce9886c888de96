// App has a type with every kind of field.
package main

import "sync/atomic"

type everything struct {
	ok bool
	n  atomic.Int64
	s  string
	f  func()
	m  map[int]int
	c  complex64
	i  any
	p  pair[byte, int64]
	z  struct{}
}

type pair[A, B any] struct {
	a A
	b B
}

var kept any

func main() {
	type local struct{ a, b int16 }
	kept = []any{new(everything), new(local)}
}
