package percpu

import (
	"iter"
	"sync"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/procpin"
)

// A Value is a T split into shards, about one for each processor, that are
// updated apart and merged when read: a histogram, a maximum, a batch of events.
// Each shard starts as the zero T, which must stand for "nothing yet".
//
// The zero Value is ready to use. It must not be copied after first use.
type Value[T any] struct {
	_      cacheline.Pad
	shards procpin.Table[shard[T]]
	_      [cacheline.Size - 8]byte
}

type shard[T any] struct {
	mu    sync.Mutex // uncontended, unless its holder is preempted or All is passing
	value T
	_     cacheline.Pad
}

// Update calls f with the calling processor's shard, which is f's alone until f
// returns. Two calls from one goroutine may get different shards.
// f may block or panic, but must not keep the pointer or call v's methods.
func (v *Value[T]) Update(f func(shard *T)) {
	id := procpin.Pin()
	procpin.Unpin(id)
	shards := v.shards.Cells()
	if id >= len(shards) {
		shards = v.shards.Grow(id)
	}
	s := &shards[id]
	s.mu.Lock()
	defer s.mu.Unlock()
	f(&s.value)
}

// All yields each shard in turn. The loop's body has that shard to itself, and
// may change it, under the same rules as the function given to Update.
// The shards are not a snapshot of one moment.
func (v *Value[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for s := range v.shards.All() {
			if !s.visit(yield) {
				return
			}
		}
	}
}

func (s *shard[T]) visit(yield func(*T) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return yield(&s.value)
}
