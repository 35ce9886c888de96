package main

import (
	"sync"
	"sync/atomic"
)

// Each type that must lie on one line has a size class that aligns it to one.

type Stats struct {
	reads, writes atomic.Int64
	_             [48]byte
}

type Config struct {
	limit uint64
	hits  atomic.Int64
	_     [48]byte
}

type Cursor struct {
	head, tail uint64
	_          [48]byte
}

//go:noinline
func (c *Cursor) setHead(x uint64) { c.head = x }

//go:noinline
func (c *Cursor) setTail(x uint64) { c.tail = x }

type gauge struct{ n int64 }

//go:noinline
func (g *gauge) add() { atomic.AddInt64(&g.n, 1) }

type Server struct {
	in, out gauge
	_       [48]byte
}

type shard struct {
	mu    sync.Mutex
	count int
}

type Table struct{ shards []shard }

//go:noinline
func (t *Table) shard(i int) *shard { return &t.shards[i] }

type Adder interface{ Add() }

type base struct{ total atomic.Uint64 }

func (b *base) Add() { b.total.Add(1) }

type Cell[T any] struct {
	base
	value T
}

type Lanes struct {
	lane [4]struct {
		n atomic.Int64
		_ [120]byte
	}
}

//go:noinline
func (l *Lanes) bump(i int) { l.lane[i].n.Add(1) }

var sent, received, dropped, retried atomic.Int64

func init() {
	scenarios["fields"] = func() func(w, n int) {
		s := escape(new(Stats))
		return func(w, n int) {
			for range n {
				if w == 0 {
					s.reads.Add(1)
				} else {
					s.writes.Add(1)
				}
			}
		}
	}
	scenarios["reader"] = func() func(w, n int) {
		var current atomic.Pointer[Config]
		current.Store(escape(new(Config)))
		return func(w, n int) {
			for x := uint64(1); n > 0; n-- {
				if x = think(x, 10); w == 0 {
					current.Load().hits.Add(1)
				} else {
					x += current.Load().limit
				}
			}
		}
	}
	scenarios["stores"] = func() func(w, n int) {
		c := escape(new(Cursor))
		return func(w, n int) {
			for i := range uint64(n) {
				if w == 0 {
					c.setHead(i)
				} else {
					c.setTail(i)
				}
			}
		}
	}
	scenarios["nested"] = func() func(w, n int) {
		s := escape(new(Server))
		return func(w, n int) {
			for range n {
				if w == 0 {
					s.in.add()
				} else {
					s.out.add()
				}
			}
		}
	}
	scenarios["elements"] = func() func(w, n int) {
		t := escape(&Table{make([]shard, 4)})
		return func(w, n int) {
			for range n {
				s := t.shard(1 + w)
				s.mu.Lock()
				s.count++
				s.mu.Unlock()
			}
		}
	}
	scenarios["local"] = local
	scenarios["objects"] = func() func(w, n int) {
		var cells [8]Adder
		for i := range cells {
			cells[i] = escape(new(Cell[int64]))
		}
		return func(w, n int) {
			for i := range n {
				cells[(2*i+w)%len(cells)].Add()
			}
		}
	}
	scenarios["globals"] = func() func(w, n int) {
		// The linker sorts by name, and no line can end between both pairs.
		return func(w, n int) {
			for range n {
				if w == 0 {
					sent.Add(1)
					received.Add(1)
				} else {
					dropped.Add(1)
					retried.Add(1)
				}
			}
		}
	}
	scenarios["nil-check"] = func() func(w, n int) {
		l := escape(new(Lanes))
		return func(w, n int) {
			for range n {
				l.bump(2 * w)
			}
		}
	}
}

func local() func(w, n int) {
	counts := make([]int64, 8)
	return func(w, n int) {
		for range n {
			atomic.AddInt64(&counts[w], 1)
		}
	}
}
