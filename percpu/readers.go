package percpu

import (
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/publish"
)

// An RToken stands for one read lock. RUnlock needs it because a goroutine may
// move to another processor while it holds the lock.
type RToken struct {
	seat  *seat // nil if the reader is in a crowd
	crowd *crowd
	turn  uint32
}

// readers records the read locks that were taken on one processor. It seldom
// has two at once: the first takes the seat, and the others are counted.
type readers struct {
	seat   seat
	others crowd
	_      [cacheline.Size - 16]byte
}

func (r *readers) enter() RToken {
	if r.seat.taken.CompareAndSwap(0, 1) {
		return RToken{seat: &r.seat, turn: r.seat.turn.Load()}
	}
	r.others.enter()
	return RToken{crowd: &r.others}
}

func (r *readers) gone() bool    { return r.seat.taken.Load() == 0 && r.others.gone() }
func (r *readers) reads() uint32 { return r.seat.turn.Load() + r.others.reads() }

// A seat holds one reader, who can leave without a locked instruction. Leaving
// does not read taken, which some processors are slow to do so soon after a swap.
type seat struct {
	taken atomic.Uint32
	turn  atomic.Uint32 // how many readers have left
}

func (s *seat) leave(turn uint32) {
	publish.Uint32(&s.turn, turn+1)
	publish.Uint32(&s.taken, 0)
}

// A crowd counts in its low half the readers inside, and in its high half all
// that have entered.
type crowd struct{ n atomic.Uint64 }

func (c *crowd) enter() (reads uint32) { return uint32(c.n.Add(1<<32+1) >> 32) }
func (c *crowd) gone() bool            { return uint32(c.n.Load()) == 0 }
func (c *crowd) reads() uint32         { return uint32(c.n.Load() >> 32) }

func (c *crowd) leave() {
	if c != nil {
		if int32(c.n.Add(^uint64(0))) >= 0 {
			return
		}
		c.n.Add(1)
	}
	panic("percpu: RUnlock without a read lock: pass each token from RLock exactly once")
}
