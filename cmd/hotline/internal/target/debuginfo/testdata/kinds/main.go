// This program has a type of each kind.
package main

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

type (
	level int16
	queue chan *everything
	grid  [3][2]level
)

type pair[K comparable, V any] struct {
	key   K
	value V
}

type everything struct {
	sync.RWMutex
	level  level
	queue  queue
	grid   grid
	byName map[string][]pair[level, *everything]
	latest atomic.Pointer[everything]
	raw    unsafe.Pointer
	call   func()
	err    error
	wave   complex128
}

var (
	kept  any
	count int
)

func main() {
	kept = new(everything)
	count += step
	println(kept, count)
}
