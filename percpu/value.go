package percpu

import (
	"iter"
	"sync"
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/procpin"
)

// A Value is a T split into shards, one for each processor once it is contended, that are
// updated apart and merged when read: a histogram, a maximum, a batch of events.
// Each shard starts as the zero T, which must stand for "nothing yet".
//
// The zero Value is ready to use. It must not be copied after first use.
type Value[T any] struct {
	_      cacheline.Pad
	shards procpin.Table[shard[T]]
	first  atomic.Pointer[shard[T]] // the only one in use until it is contended
	_      [cacheline.Size - 16]byte
}

type shard[T any] struct {
	mu    sync.Mutex // uncontended, unless its holder is preempted or All is passing
	meter procpin.Meter
	value T
	_     cacheline.Pad
}

// Update calls f with the calling processor's shard, which is f's alone until f
// returns. Two calls from one goroutine may get different shards.
// f may block or panic, but must not keep the pointer or call v's methods.
func (v *Value[T]) Update(f func(shard *T)) {
	var s *shard[T]
	if shards := v.shards.Cells(); shards == nil {
		s = v.lockFirst()
	} else {
		id := procpin.Pin()
		procpin.Unpin(id)
		if id >= len(shards) {
			shards = v.shards.Grow(id)
		}
		s = &shards[id]
		s.mu.Lock()
	}
	defer s.mu.Unlock()
	f(&s.value)
}

// lockFirst locks the first shard. If it is in use, or keeps changing processors,
// later calls get shards of their own.
func (v *Value[T]) lockFirst() *shard[T] {
	if v.first.Load() == nil {
		v.first.CompareAndSwap(nil, cacheline.New[shard[T]]())
	}
	s := v.first.Load()
	if !s.mu.TryLock() {
		id := procpin.Pin()
		procpin.Unpin(id)
		s = &v.shards.Grow(id)[id]
		s.mu.Lock()
	} else if s.meter.Use() {
		v.shards.Grow(0)
	}
	return s
}

// All yields each shard in turn. The loop's body has that shard to itself, and
// may change it, under the same rules as the function given to Update.
// The shards are not a snapshot of one moment.
func (v *Value[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		if s := v.first.Load(); s != nil && !s.visit(yield) {
			return
		}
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
