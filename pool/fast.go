package pool

import (
	"unsafe"

	"github.com/hotline-go/hotline/internal/inline"
	"github.com/hotline-go/hotline/internal/procpin"
)

// The fast paths are inlined all the way into the user's code, which leaves Pin
// and Unpin as the only calls. Each reads s before it pins, so that a nil pool
// panics while that is not fatal.

// fastGet returns an idle object, or nil if the caller must allocate.
func (s *store) fastGet() unsafe.Pointer {
	return inline.Value(func() unsafe.Pointer {
		places := s.lists.Load()
		id := procpin.Pin()
		if places != nil && uint(id) < uint(len(*places)) {
			if l := (*places)[id].Load(); l != nil {
				if l.hasTop() {
					x := l.swapTop(nil)
					procpin.Unpin(id)
					return x
				}
				if n := l.len(); n != 0 {
					x := l.pop(n)
					procpin.Unpin(id)
					return x
				}
			}
		}
		procpin.Unpin(id)
		return s.get()
	})
}

// fastPut adds x to this processor's list, or else takes the slow path.
func (s *store) fastPut(x unsafe.Pointer) {
	inline.Do(func() {
		places := s.lists.Load()
		id := procpin.Pin()
		if places != nil && uint(id) < uint(len(*places)) {
			if l := (*places)[id].Load(); l != nil && poolable(x) {
				if l.wantsTop() {
					l.swapTop(x)
					procpin.Unpin(id)
					return
				}
				if n := l.len(); n < l.limit {
					l.push(n, x)
					procpin.Unpin(id)
					return
				}
			}
		}
		procpin.Unpin(id)
		s.put(x)
	})
}
