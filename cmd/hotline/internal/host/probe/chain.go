package probe

import (
	"math/rand/v2"
	"sync/atomic"
	"time"
	"unsafe"
)

const (
	wordSize = 8
	lineSize = 64   // the smallest of the processors that can flush; a larger one is only visited twice
	pageSize = 4096 // as far as a prefetcher looks
)

// scattered returns the index of a word on page i. The words lie at different
// offsets, so that they do not compete for one set of the cache.
func scattered(i int) int { return (i*pageSize + i*lineSize%pageSize) / wordSize }

// A chain is cache lines, each of which holds the index of the next. A walk
// waits for each line before it can ask for another, so it shows their latency.
// They lie on separate pages in a random order, which no prefetcher can follow.
type chain struct {
	words []uint64
	order []int
}

func newChain(words []uint64, lines int) *chain {
	c := &chain{words: words, order: make([]int, lines)}
	for i := range c.order {
		c.order[i] = scattered(i)
	}
	return c
}

// link gives the lines a new order, and so leaves them Modified in the caller's cache.
func (c *chain) link() {
	rest := c.order[1:] // a walk starts at word 0
	rand.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	for i, word := range c.order {
		atomic.StoreUint64(&c.words[word], uint64(c.order[(i+1)%len(c.order)]))
	}
}

// flush evicts the lines from every cache.
func (c *chain) flush() {
	for _, word := range c.order {
		flushLines(unsafe.Pointer(&c.words[word]), 1)
	}
}

func (c *chain) read() {
	words := c.words
	for next := words[0]; next != 0; {
		next = words[next]
	}
}

// write uses an atomic add of 0. A plain store would finish in the store buffer,
// and leave a later instruction to pay. Even an atomic needs a fence: a core that
// has a Shared copy may run ahead on its value, and claim many lines at once.
func (c *chain) write() {
	words := c.words
	for next := atomic.AddUint64(&words[0], 0); next != 0; {
		settle()
		next = atomic.AddUint64(&words[next], 0)
	}
	settle()
}

// time returns the nanoseconds that walk takes for each line, less the clock's own.
func (c *chain) time(walk func(*chain)) float64 {
	_ = time.Now() // brings the clock's code and data into the cache
	before := time.Now()
	start := time.Now()
	walk(c)
	end := time.Now()
	return float64(max(end.Sub(start)-start.Sub(before), 1)) / float64(len(c.order))
}
