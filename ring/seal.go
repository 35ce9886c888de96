package ring

import (
	"sync/atomic"

	"github.com/hotline-go/hotline/internal/publish"
)

// A seal settles which pushes came before the Close of an [SPSC], whose producer
// takes no locked instruction that could tell it.
//
// The producer publishes its count and then reads the state. Close sets the state
// and then reads the count. Whichever of the two sees the other proposes its
// count as the last, and the first proposal stands.
type seal struct {
	state atomic.Uint32
	last  atomic.Uint64 // one more than the number of items accepted; 0 until settled
}

// The states of a seal.
const (
	streaming = iota // the producer publishes without a fence
	young            // it fences each push, which spares a short-lived queue the drain
	sealing
)

const (
	// youth is how many items a queue takes before it starts streaming.
	youth = 4096

	// drainSpins is how long Close polls, about 100 µs, for a count that may still
	// be in a streaming producer's store buffer. That drains in about a microsecond.
	drainSpins = 512
)

func (s *seal) init() {
	if !publish.Fenced {
		s.state.Store(young)
	}
}

// admits reports whether the push that has just published count in tail stands.
// A producer that finds the seal streaming need not ask.
func (s *seal) admits(tail *atomic.Uint64, count uint64) bool {
	tail.Store(count)
	if s.state.Load() == sealing {
		s.last.CompareAndSwap(0, count+1)
		return count < s.last.Load()
	}
	if count >= youth {
		s.state.CompareAndSwap(young, streaming)
	}
	return true
}

func (s *seal) close(tail *atomic.Uint64) {
	if s.state.Swap(sealing) != young && !publish.Fenced {
		poll(drainSpins, s.isSettled)
	}
	s.last.CompareAndSwap(0, tail.Load()+1)
}

func (s *seal) isSettled() bool { return s.last.Load() != 0 }

// accepted returns how many pushes are known to stand, given that floor of them do.
func (s *seal) accepted(tail *atomic.Uint64, floor uint64) uint64 {
	if count := tail.Load(); s.state.Load() != sealing {
		return count
	}
	return max(s.last.Load(), floor+1) - 1
}
