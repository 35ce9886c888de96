package pool

import (
	"iter"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/procpin"
)

// listBytes caps what one processor keeps of large objects, which no other can
// reach. A list may still hold one object of any size.
const listBytes = 256 << 10

// A store holds idle objects of one size: a list for each processor, and a depot
// that they share.
//
// A goroutine may pin itself while it holds mu, but never the other way round.
type store struct {
	lists    atomic.Pointer[[]atomic.Pointer[list]] // by processor; replaced under mu
	size     int                                    // bytes charged for an object
	maxLimit int                                    // to which Put raises a list's limit
	maxDepth int                                    // to which Get does
	useTop   bool
	siblings []store // all that share the budget, if others do
	budget   *budget
	free     func(unsafe.Pointer) // the OnFree hook, or nil
	ledger   *ledger              // nil unless debugging

	_           cacheline.Pad
	charged     atomic.Int64 // objects charged to the budget
	stocked     atomic.Bool  // whether the depot holds anything
	mu          sync.Mutex
	depot       []unsafe.Pointer // oldest first
	spare       []unsafe.Pointer // maxDepth long, for the next list that grows deep
	unneeded    int              // the depot's least length since the last sweep
	retired     []retiree
	retirements uint64 // lists ever retired
	settled     Stats  // of lists that are gone, and of what was freed from the depot
	sweeps      bool   // whether a sweep is scheduled
	_           cacheline.Pad

	freeing sync.Mutex // held while idle objects are let go of, so that Drain can wait
}

func (s *store) init(size int, b *budget, debug bool, free func(unsafe.Pointer)) {
	s.size, s.budget, s.free = size, b, free
	if debug {
		s.ledger = newLedger() // and lists hold nothing, so that it sees every call
		return
	}
	// Leave half of a small budget to the depot, where any processor can use it.
	places := min(deepSize, max(listBytes/size, 1), b.capacity(size)/(2*runtime.GOMAXPROCS(0)))
	s.useTop, s.maxDepth = places > 0, max(places-1, 0)
	s.maxLimit = min(listSize, s.maxDepth)
}

// places returns where each processor's list is kept.
func (s *store) places() []atomic.Pointer[list] {
	if lists := s.lists.Load(); lists != nil {
		return *lists
	}
	return nil
}

// local returns the list of processor id, or nil if it has none.
func (s *store) local(id int) *list {
	if places := s.places(); uint(id) < uint(len(places)) {
		return places[id].Load()
	}
	return nil
}

// table returns the lists in use, each with its processor. The caller holds mu.
func (s *store) table() iter.Seq2[int, *list] {
	return func(yield func(int, *list) bool) {
		for id := range s.places() {
			if l := s.local(id); l != nil && !yield(id, l) {
				return
			}
		}
	}
}

// pin pins the goroutine and returns its processor's list, making it if need be.
// The caller holds mu.
func (s *store) pin() (id int, l *list) {
	for {
		id = procpin.Pin()
		if l = s.local(id); l != nil {
			return id, l
		}
		procpin.Unpin(id)
		s.addList(id)
	}
}

func (s *store) addList(id int) {
	if s.budget == nil {
		panic("pool: this pool is a zero value; make it with New or NewBuffers")
	}
	if old := s.places(); id >= len(old) {
		longer := cacheline.New[[]atomic.Pointer[list]]()
		*longer = cacheline.MakeSlice[atomic.Pointer[list]](max(id+1, runtime.GOMAXPROCS(0)))
		for i := range old {
			// Moved, not copied: a goroutine that read the old places before it
			// pinned itself must not find a list there that has since retired.
			(*longer)[i].Store(old[i].Swap(nil))
		}
		s.lists.Store(longer)
	}
	l := cacheline.New[list]()
	l.items, l.topShut = l.shallow[:], 1
	s.places()[id].Store(l)
	s.scheduleSweep()
}

// get is the slow path of Get. It returns nil if the caller must allocate.
func (s *store) get() unsafe.Pointer {
	if !s.stocked.Load() && s.countLocally(func(l *list) { l.allocs.Add(1) }) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spare == nil && s.maxDepth > listSize && len(s.depot) > 0 {
		s.spare = cacheline.MakeSlice[unsafe.Pointer](s.maxDepth) // so as not to allocate while pinned
	}
	id, l := s.pin()
	if l.len() == 0 {
		s.refill(l)
	}
	var x unsafe.Pointer
	if l.len() > 0 {
		x = l.pop(l.len())
	} else {
		l.allocs.Add(1)
	}
	s.shrink(l)
	procpin.Unpin(id)
	if s.ledger != nil && x != nil {
		s.ledger.checkOut(x)
	}
	return x
}

// countLocally calls count on this processor's list, if it has one. It lets a
// pool that is empty or full say so without a lock.
func (s *store) countLocally(count func(*list)) bool {
	id := procpin.Pin()
	l := s.local(id)
	if l != nil {
		count(l)
	}
	procpin.Unpin(id)
	return l != nil
}

// batch returns how many objects move between a list and the depot at a time.
func (s *store) batch() int { return s.maxLimit/2 + 1 }

// refill moves the depot's newest objects, and their charges, to the empty list l.
// That raises its limit, so a processor that gets and puts in bursts soon keeps a
// whole burst to itself.
func (s *store) refill(l *list) {
	if s.spare != nil && len(l.items) < s.maxDepth && l.limit > listSize/2 {
		l.items, s.spare = s.spare, nil
	}
	rest := max(len(s.depot)-s.batch(), 0)
	n := copy(l.items, s.depot[rest:])
	prefetch(l.items[:n]) // they were put long ago, or by another core
	l.moved(n)
	s.setDepot(slices.Delete(s.depot, rest, len(s.depot)))
}

// shrink refunds what l is charged beyond the greatest limit.
func (s *store) shrink(l *list) {
	if excess := l.limit - min(s.maxDepth, len(l.items)); excess > 0 {
		l.limit -= excess
		s.refund(excess)
	}
}

func (s *store) charge(n int) int {
	n = s.budget.charge(n, s.size)
	s.charged.Add(int64(n))
	return n
}

func (s *store) refund(n int) {
	s.charged.Add(int64(-n))
	s.budget.refund(n, s.size)
}

func (s *store) setDepot(depot []unsafe.Pointer) {
	s.depot = depot
	s.unneeded = min(s.unneeded, len(depot))
	if stocked := len(depot) > 0; stocked != s.stocked.Load() {
		s.stocked.Store(stocked)
	}
}

// put is the slow path of Put.
func (s *store) put(x unsafe.Pointer) {
	if x == nil {
		return
	}
	hopeless := s.budget != nil && (!poolable(x) || s.budget.exhausted(s.size) && !s.reclaim()) && s.ledger == nil
	if hopeless && s.countLocally(refuse) || !s.keep(x) {
		if s.free != nil {
			s.free(x)
		}
	}
}

// refuse counts a Put that dropped its object.
func refuse(l *list) { l.refused.Add(1) }

// keep finds room for x, and reports whether there was any.
func (s *store) keep(x unsafe.Pointer) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ledger != nil {
		s.ledger.checkIn(x)
	}
	s.depot = slices.Grow(s.depot, s.batch()) // so as not to allocate while pinned
	id, l := s.pin()
	defer procpin.Unpin(id)
	if poolable(x) && l.topShut != 0 && s.useTop && s.charge(1) == 1 {
		l.topShut = 0
		l.swapTop(x)
		return true
	}
	if poolable(x) && l.len() == l.limit {
		s.makeRoom(l)
	}
	if !poolable(x) || l.len() == l.limit {
		refuse(l)
		return false
	}
	l.push(l.len(), x)
	if s.maxLimit == 0 {
		s.spill(l, 1)
	}
	return true
}

// makeRoom raises the limit of the full list l as far as the budget allows,
// after moving its older half to the depot if it may not grow.
func (s *store) makeRoom(l *list) {
	if l.limit >= s.maxLimit {
		s.spill(l, min(s.batch(), l.limit))
	}
	// At most doubling, so that a list is charged for little more than it needs.
	more := max(min(l.limit+2, s.maxLimit-l.limit), 1)
	l.limit += s.charge(more)
}

// spill moves the n oldest objects of l, and their charges, to the depot.
func (s *store) spill(l *list, n int) {
	items := l.items[:l.len()]
	s.setDepot(append(s.depot, items[:n]...))
	clear(items[copy(items, items[n:]):])
	l.moved(-n)
}
