package main

import (
	"runtime"
	"sync"
	"sync/atomic"
)

type Padded struct {
	_     [128]byte
	left  atomic.Int64
	_     [128]byte
	right atomic.Int64
	_     [128]byte
}

func init() {
	scenarios["padded"] = func() func(w, n int) {
		p := escape(new(Padded))
		return func(w, n int) {
			for x := uint64(1); n > 0; n-- {
				if x = think(x, 10); w == 0 {
					p.left.Add(1)
				} else {
					p.right.Add(1)
				}
			}
		}
	}
	// The line is hot and it is shared, but it seldom moves.
	scenarios["rare-reader"] = func() func(w, n int) {
		c := escape(new(Config))
		return func(w, n int) {
			for x := uint64(1); w == 1 && n > 0; n -= 200 {
				x = think(x+c.limit, 10_000)
			}
			for ; w == 0 && n > 0; n-- {
				c.hits.Add(1)
			}
		}
	}
	// Goroutines change threads and CPUs, each with a hot line of its own.
	scenarios["migration"] = func() func(w, n int) {
		p := escape(new(Padded))
		return func(w, n int) {
			counter := []*atomic.Int64{&p.left, &p.right}[w]
			for range 50 * n {
				counter.Add(1)
			}
			runtime.Gosched()
		}
	}
	// Objects pass between the goroutines, and only one has each at a time.
	scenarios["hand-off"] = func() func(w, n int) {
		free := make(chan *Padded, 4)
		for range cap(free) {
			free <- new(Padded)
		}
		return func(_, n int) {
			p := <-free
			for range 10 * n {
				p.left.Add(1)
			}
			free <- p
		}
	}
	scenarios["pool"] = func() func(w, n int) {
		pool := sync.Pool{New: func() any { return new(Padded) }}
		return func(_, n int) {
			for range n {
				p := pool.Get().(*Padded)
				p.left.Add(1)
				pool.Put(p)
			}
		}
	}
}
