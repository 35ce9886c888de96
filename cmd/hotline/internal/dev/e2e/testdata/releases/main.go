// Usage: releases lock|pool|fields|untyped|global DURATION. Every supported Go can build it.
package main

import (
	"os"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

type Store struct {
	mu     sync.Mutex
	counts map[int]int
}

//go:noinline
func (s *Store) Put(i int) {
	s.mu.Lock()
	for j := 0; j < 32; j++ {
		s.counts[(i+j)&1023]++
	}
	s.mu.Unlock()
}

type Client struct{ slots chan struct{} }

//go:noinline
func (c *Client) Call(int) {
	c.slots <- struct{}{}
	time.Sleep(time.Millisecond)
	<-c.slots
}

// An Exchange is large enough to get a header from the allocator, from Go 1.22 on.
type Exchange struct {
	name    *string
	_       [96]int64
	rate    int64
	settled atomic.Int64
}

//go:noinline
func (e *Exchange) Rate() int64 { return e.rate }

//go:noinline
func (e *Exchange) Settle() { e.settled.Add(1) }

//go:noinline
func bump(object unsafe.Pointer, offset uintptr) { (*atomic.Int64)(unsafe.Add(object, offset)).Add(1) }

var hidden unsafe.Pointer

//go:noinline
func hide(p unsafe.Pointer) { hidden = p }

var requests atomic.Int64

func repeat(goroutines int, step func(i int)) {
	for g := 0; g < goroutines; g++ {
		go func() {
			for i := 0; ; i++ {
				step(i)
			}
		}()
	}
}

func main() {
	switch os.Args[1] {
	case "lock":
		repeat(4, (&Store{counts: map[int]int{}}).Put)
	case "pool":
		repeat(32, (&Client{make(chan struct{}, 2)}).Call)
	case "fields":
		e := new(Exchange)
		repeat(1, func(int) { e.Settle() })
		repeat(1, func(int) { e.Rate() })
	case "untyped": // only the allocator's header tells the type
		hide(unsafe.Pointer(new(Exchange)))
		repeat(2, func(int) { bump(hidden, unsafe.Offsetof(Exchange{}.settled)) })
	case "global":
		repeat(2, func(int) { requests.Add(1) })
	}
	duration, _ := time.ParseDuration(os.Args[2])
	time.Sleep(duration)
}
