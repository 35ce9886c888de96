package pool

import (
	"runtime"
	"slices"
	"unsafe"

	"github.com/hotline-go/hotline/internal/procpin"
)

// A retiree is a list that has been taken out of use. A goroutine that was
// pinned at that moment may still be changing it. A garbage collection cannot
// finish while any goroutine stays pinned, so after the next one the list can be
// emptied.
type retiree struct {
	list   *list
	id     int    // its processor
	serial uint64 // how many lists its store had retired before
}

// scheduleSweep arranges a sweep after the next garbage collection. The pending
// sweep keeps the pool alive, so an abandoned pool still frees its objects. The
// caller holds mu.
func (s *store) scheduleSweep() {
	if s.sweeps {
		return
	}
	s.sweeps = true
	retired := s.retirements
	// A pointer keeps the bait out of the allocator's shared tiny blocks.
	runtime.AddCleanup(new(*byte), func(s *store) { go s.sweep(retired) }, s)
}

// sweep lets go of what has not been needed since the last sweep. The first
// quiet lists ever retired are known to be out of use.
func (s *store) sweep(quiet uint64) {
	s.release(func() []unsafe.Pointer {
		freed := append(s.takeRetired(quiet), s.takeOldest(s.unneeded)...)
		s.unneeded = len(s.depot)
		inUse := false
		for id, l := range s.table() {
			counts := l.stats()
			if use := counts.Reuses + counts.Allocs + counts.Puts; use != l.lastUse {
				l.lastUse, inUse = use, true
			} else {
				s.retire(id)
			}
		}
		if s.ledger != nil {
			s.ledger.prune()
		}
		s.sweeps = false
		if inUse || len(s.retired) > 0 || len(s.depot) > 0 {
			s.scheduleSweep()
		}
		return freed
	})
}

// drain empties the stores.
func drain(stores ...*store) {
	retired := make([]uint64, len(stores))
	for i, s := range stores {
		s.mu.Lock()
		for id := range s.table() {
			s.retire(id)
		}
		retired[i] = s.retirements
		s.mu.Unlock()
	}
	runtime.GC()
	for i, s := range stores {
		s.release(func() []unsafe.Pointer {
			return append(s.takeRetired(retired[i]), s.takeOldest(len(s.depot))...)
		})
	}
}

// release calls take with mu held, and then frees the objects that it returns.
func (s *store) release(take func() []unsafe.Pointer) {
	s.freeing.Lock()
	defer s.freeing.Unlock()
	s.mu.Lock()
	freed := take()
	s.settled.Frees += uint64(len(freed))
	s.mu.Unlock()
	if s.free != nil {
		for _, x := range freed {
			s.free(x)
		}
	}
}

func (s *store) retire(id int) {
	s.retired = append(s.retired, retiree{s.places()[id].Swap(nil), id, s.retirements})
	s.retirements++
}

// takeRetired empties what is left of the first quiet lists ever retired.
func (s *store) takeRetired(quiet uint64) (objects []unsafe.Pointer) {
	s.retired = slices.DeleteFunc(s.retired, func(r retiree) bool {
		if r.serial >= quiet {
			return false
		}
		procpin.AwaitUnpin(r.id)
		l := r.list
		counts := l.stats()
		if objects = append(objects, l.items[:l.len()]...); l.hasTop() {
			objects = append(objects, l.top)
		}
		counts.Idle = 0
		s.settled.add(counts)
		s.refund(l.limit + 1 - int(l.topShut))
		return true
	})
	return objects
}

// takeOldest removes the n oldest objects from the depot.
func (s *store) takeOldest(n int) []unsafe.Pointer {
	if n == 0 && len(s.depot) > 0 {
		return nil
	}
	oldest := s.depot[:n]
	s.setDepot(append([]unsafe.Pointer(nil), s.depot[n:]...)) // to give back the array too
	s.refund(n)
	return oldest
}
