package ring

import (
	"errors"
	"fmt"
	"math/bits"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
)

// ErrClosed is returned by a push after Close, and by a pop after Close once
// no item is left.
var ErrClosed = errors.New("ring: closed")

// maxCapacity keeps sums of two indexes within a 32-bit int.
const maxCapacity = 1 << 29

// closedBit is set in the tail of a queue that has many producers, so that the
// compare-and-swap that takes a place also proves that the queue was open.
const closedBit = 1 << 63

func checkCapacity(constructor string, n int) {
	if n < 1 || n > maxCapacity {
		panic(fmt.Sprintf("ring.%s: capacity is %d; it must be from 1 to %d", constructor, n, maxCapacity))
	}
}

// perLine returns how many values of type T span at least a cache line.
func perLine[T any]() int {
	var v T
	size := max(int(unsafe.Sizeof(v)), 1)
	return (cacheline.Size + size - 1) / size
}

// hasPointers reports whether a value of type t can keep memory alive. If not,
// a consumer need not clear the slot, and so need not own its cache line.
func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return t.Len() > 0 && hasPointers(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if hasPointers(t.Field(i).Type) {
				return true
			}
		}
		return false
	default:
		return t.Kind() > reflect.Complex128
	}
}

// A slot holds an item and a stamp that says whose turn it is. The goroutine
// whose turn it is owns item until it changes the stamp.
type slot[T any] struct {
	stamp atomic.Uint64
	item  T
}

// A backoff spaces out the retries of a compare-and-swap. While the loser
// waits, the winner keeps the cache line and completes many calls, which is
// several times faster for both than passing the line back and forth.
type backoff uint

const (
	firstBackoff = 8
	lastBackoff  = 64
)

func (b *backoff) wait() {
	*b = min(max(*b*2, firstBackoff), lastBackoff)
	pause(int(*b))
}

// pause busy-waits for n times 30 to 100 ns without touching memory.
//
//go:noinline
func pause(n int) {
	for range n * 128 {
	}
}

// distance returns the length of a queue from its counts. They were read at
// different moments, the head first, so the difference can be too large.
func distance(head, tail, capacity uint64) int {
	return int(min(tail&^closedBit-head, capacity))
}

// ceilPow2 returns the least power of two that is at least n, which is positive.
func ceilPow2(n int) int { return 1 << bits.Len(uint(n-1)) }
