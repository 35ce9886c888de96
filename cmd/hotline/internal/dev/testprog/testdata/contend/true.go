package main

import (
	"sync"
	"sync/atomic"
	"time"
)

type Meter struct {
	scale uint64
	marks atomic.Int64
	_     [48]byte
}

type Histogram struct{ buckets [4096]atomic.Int64 }

type Store struct {
	mu    sync.Mutex
	items map[uint64]uint64
	last  uint64
}

func (s *Store) put(key uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = think(key, 100)
	s.items[key%64] = s.last
}

type Routes struct {
	sync.RWMutex
	table []int
}

type Journal struct{ mu *sync.Mutex }

var words [4]atomic.Int64

func init() {
	scenarios["every-word"] = func() func(w, n int) {
		return func(_, n int) {
			for i := range n {
				words[i%len(words)].Add(1)
			}
		}
	}
	scenarios["counter"] = func() func(w, n int) {
		m := escape(new(Meter))
		return func(_, n int) {
			for x := uint64(1); n > 0; n-- {
				x = think(x+m.scale, 5)
				m.marks.Add(1)
			}
		}
	}
	for name, used := range map[string]uint64{"stripes": 8, "spread": 4096} {
		scenarios[name] = func() func(w, n int) {
			h := escape(new(Histogram))
			return func(w, n int) {
				for x := uint64(time.Now().UnixNano()); n > 0; n-- {
					x = think(x+1, 2)
					h.buckets[64+x>>40%used%4000].Add(1)
				}
			}
		}
	}
	scenarios["mutex"] = func() func(w, n int) {
		s := escape(&Store{items: map[uint64]uint64{}})
		return func(_, n int) {
			for x := uint64(1); n > 0; n-- {
				x = think(x+1, 20)
				s.put(x)
			}
		}
	}
	scenarios["read-lock"] = func() func(w, n int) {
		r := escape(&Routes{table: make([]int, 8)})
		return func(_, n int) {
			for x := 0; n > 0; n-- {
				r.RLock()
				x = r.table[x]
				r.RUnlock()
			}
		}
	}
	scenarios["long-hold"] = func() func(w, n int) {
		j := escape(&Journal{new(sync.Mutex)})
		return func(_, n int) {
			for x := uint64(1); n > 0; n -= 100 {
				j.mu.Lock()
				x = think(x+1, 200_000)
				j.mu.Unlock()
				x = think(x, 20_000)
			}
		}
	}
}
