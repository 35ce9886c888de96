package percpu

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/inline"
	"github.com/hotline-go/hotline/internal/procpin"
	"github.com/hotline-go/hotline/internal/publish"
)

// An RWMutex is a reader/writer lock whose readers write only a cache line of
// their own processor. A writer must visit all of those lines, so
// [sync.RWMutex] is the better choice unless reads far outnumber writes.
//
// Its rules and its place in the memory model are those of sync.RWMutex. A
// waiting writer holds back new readers, so writers do not starve and a
// goroutine must not take a read lock twice. Readers that sleep behind one
// writer go in before the next. Any goroutine may unlock.
//
// The zero value is unlocked. It must not be copied after first use.
type RWMutex struct {
	_       cacheline.Pad
	readers procpin.Table[readers]
	// writing turns readers away. A reader records itself and then looks here; a
	// writer sets this and then looks at the records. One always sees the other.
	writing atomic.Bool
	// sleeper wakes the writer, while it sleeps until readers leave.
	sleeper atomic.Pointer[chan struct{}]
	// gate queues the writers, and the readers that were turned away.
	// writing is true only while gate is write-locked.
	gate sync.RWMutex
	_    cacheline.Pad
}

// readers records the read locks that were taken on one processor.
type readers struct {
	// A processor seldom has two readers at once. The first owns seat, and so
	// can leave without a locked instruction. The others are counted.
	seat   atomic.Uint32
	others atomic.Int32
	_      [cacheline.Size - 8]byte
}

func (r *readers) enter() RToken {
	if r.seat.CompareAndSwap(0, 1) {
		return RToken{r, true}
	}
	r.others.Add(1)
	return RToken{r, false}
}

func (r *readers) gone() bool { return r.seat.Load() == 0 && r.others.Load() == 0 }

// spins is how often to look before sleeping: about as long as a wake-up takes.
const spins = 2000

// An RToken stands for one read lock. RUnlock needs it because a goroutine may
// move to another processor while it holds the lock.
type RToken struct {
	readers *readers
	seated  bool
}

// RLock locks m for reading, and returns the token to give to RUnlock.
func (m *RWMutex) RLock() RToken {
	return inline.Value(func() RToken {
		id := procpin.Pin()
		procpin.Unpin(id)
		all := m.readers.Cells()
		if uint(id) >= uint(len(all)) {
			all = m.readers.Grow(id)
		}
		t := all[id].enter()
		if m.writing.Load() {
			return m.waitToEnter(t)
		}
		return t
	})
}

// waitToEnter steps back for a writer, and returns with the read lock.
func (m *RWMutex) waitToEnter(t RToken) RToken {
	m.RUnlock(t)
	for range spins {
		if m.writing.Load() {
			continue
		}
		if t, ok := m.tryEnter(t.readers); ok {
			return t
		}
	}
	m.gate.RLock()
	defer m.gate.RUnlock()
	return t.readers.enter()
}

// TryRLock locks m for reading unless a writer holds it or is next in line.
// The token is valid only if it reports true.
func (m *RWMutex) TryRLock() (RToken, bool) {
	id := procpin.Pin()
	procpin.Unpin(id)
	return m.tryEnter(&m.readers.Grow(id)[id])
}

func (m *RWMutex) tryEnter(r *readers) (RToken, bool) {
	t := r.enter()
	if m.writing.Load() {
		m.RUnlock(t)
		return RToken{}, false
	}
	return t, true
}

// RUnlock undoes the RLock that returned t. A token is good for one call.
func (m *RWMutex) RUnlock(t RToken) {
	inline.Do(func() {
		if t.seated && t.readers.seat.Load() != 0 {
			publish.Uint32(&t.readers.seat, 0)
		} else {
			t.leaveOthers()
		}
		if m.sleeper.Load() != nil {
			m.wakeWriter()
		}
	})
}

func (m *RWMutex) wakeWriter() {
	if wake := m.sleeper.Load(); wake != nil {
		select {
		case *wake <- struct{}{}:
		default:
		}
	}
}

func (t RToken) leaveOthers() {
	if t.readers != nil && !t.seated {
		if t.readers.others.Add(-1) >= 0 {
			return
		}
		t.readers.others.Add(1)
	}
	panic("percpu: RUnlock without a read lock: pass each token from RLock exactly once")
}

// Lock locks m for writing, in time proportional to GOMAXPROCS.
func (m *RWMutex) Lock() {
	m.gate.Lock()
	m.writing.Store(true)
	// Once a processor's readers have been seen gone, later ones step back.
	for r := range m.readers.All() {
		if !r.goneSoon() {
			m.sleepUntilGone(r)
		}
	}
}

func (r *readers) goneSoon() bool {
	for range spins {
		if r.gone() {
			return true
		}
	}
	return false
}

func (m *RWMutex) sleepUntilGone(r *readers) {
	wake := make(chan struct{}, 1)
	m.sleeper.Store(&wake)
	defer m.sleeper.Store(nil)
	// A reader may look for a sleeper before its leaving is visible. That lasts
	// far less than goneSoon does, but nothing promises so: hence the timeout.
	for timeout := time.Millisecond; !r.goneSoon(); {
		select {
		case <-wake:
		case <-time.After(timeout):
			timeout = min(2*timeout, time.Minute)
		}
	}
}

// TryLock locks m for writing if nobody holds it, and reports whether it did.
func (m *RWMutex) TryLock() bool {
	if !m.gate.TryLock() {
		return false
	}
	m.writing.Store(true)
	for r := range m.readers.All() {
		if !r.gone() {
			m.Unlock()
			return false
		}
	}
	return true
}

// Unlock unlocks m for writing. It panics if m is not write-locked.
func (m *RWMutex) Unlock() {
	if !m.writing.Swap(false) {
		panic("percpu: Unlock of an RWMutex that is not write-locked")
	}
	m.gate.Unlock()
}
