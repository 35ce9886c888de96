package percpu

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/internal/inline"
	"github.com/hotline-go/hotline/internal/procpin"
	"github.com/hotline-go/hotline/internal/publish"
)

// An RWMutex is a reader/writer lock whose readers, once they contend, write
// only a cache line of their own processor. A writer must then visit all of
// those lines, so while writes are frequent the readers go back to sharing one
// word, as those of a [sync.RWMutex] do. It takes 64 bytes until it is contended.
//
// Its rules and its place in the memory model are those of sync.RWMutex. A
// waiting writer holds back new readers, so writers do not starve and a
// goroutine must not take a read lock twice. Readers that sleep behind one
// writer go in before the next. Any goroutine may unlock.
//
// The zero value is unlocked. It must not be copied after first use.
type RWMutex struct {
	// A reader records itself and then looks at mode; a writer sets writing there
	// and then looks at the records. One always sees the other.
	mode    atomic.Uint32
	heat    procpin.Heat
	shared  crowd
	readers procpin.Table[readers]
	// sleeper wakes the writer, while it sleeps until readers leave.
	sleeper atomic.Pointer[chan struct{}]
	// gate queues the writers, and the readers that were turned away.
	// writing is set only while gate is write-locked.
	gate   sync.RWMutex
	credit atomic.Uint32 // reads to spare, after paying for the writes
	billed atomic.Uint32 // the number of reads at the last write
}

// The bits of RWMutex.mode. Only a writer that has seen every processor's
// readers gone clears spread.
const (
	spread  = 1 << iota // readers record themselves by processor
	writing             // readers are turned away
)

const (
	// spins is how often to look before sleeping: about as long as a wake-up takes.
	spins = 2000

	// Spreading pays if there are so many reads to each write for each processor.
	readsPerVisit = 16
	// The mode changes after a run of writes that are so many visits short or over.
	maxCredit = 64 * readsPerVisit
)

// RLock locks m for reading, and returns the token to give to RUnlock.
func (m *RWMutex) RLock() RToken {
	return inline.Value(func() RToken {
		switch m.mode.Load() {
		case 0:
			if reads := m.shared.enter(); m.mode.Load()&writing == 0 {
				if reads%procpin.HeatEvery == 0 {
					m.considerSpreading(reads)
				}
				return RToken{crowd: &m.shared}
			}
			m.stepBack(RToken{crowd: &m.shared})
		case spread:
			id := procpin.Pin()
			procpin.Unpin(id)
			if all := m.readers.Cells(); uint(id) < uint(len(all)) {
				t := all[id].enter()
				if m.mode.Load() == spread {
					return t
				}
				m.stepBack(t)
			}
		}
		return m.rlockSlowly()
	})
}

//go:noinline
func (m *RWMutex) stepBack(t RToken) { m.RUnlock(t) }

func (m *RWMutex) rlockSlowly() RToken {
	if t, ok := m.TryRLock(); ok {
		return t
	}
	// Among frequent writers, a sleeper leaves the others a line to themselves.
	for i := 0; i < spins && m.mode.Load()&spread != 0; i++ {
		if t, ok := m.TryRLock(); ok {
			return t
		}
	}
	m.gate.RLock()
	m.shared.enter()
	m.gate.RUnlock()
	return RToken{crowd: &m.shared}
}

// TryRLock locks m for reading unless a writer holds it or is next in line.
// The token is valid only if it reports true.
func (m *RWMutex) TryRLock() (RToken, bool) {
	if m.mode.Load()&writing != 0 {
		return RToken{}, false
	}
	for {
		t, mode := RToken{crowd: &m.shared}, m.mode.Load()&spread
		if mode == spread {
			id := procpin.Pin()
			procpin.Unpin(id)
			t = m.readers.Grow(id)[id].enter()
		} else if reads := m.shared.enter(); reads%procpin.HeatEvery == 0 {
			m.considerSpreading(reads)
		}
		now := m.mode.Load()
		if now == mode {
			return t, true
		}
		if m.stepBack(t); now&writing != 0 {
			return RToken{}, false
		}
	}
}

// considerSpreading is called now and then by a reader. Spreading starts with full
// credit, so it does not matter that the next write bills by another count.
func (m *RWMutex) considerSpreading(reads uint32) {
	tried := m.readers.Cells() != nil
	if !tried && m.heat.Contended() || tried && m.balance(reads) >= maxCredit*m.visits() {
		m.readers.Grow(0)
		m.credit.Store(uint32(maxCredit * m.visits()))
		m.mode.CompareAndSwap(0, spread)
	}
}

func (m *RWMutex) visits() int32 { return int32(len(m.readers.Cells())) }

// balance returns the credit, given a count of reads that may have wrapped.
func (m *RWMutex) balance(reads uint32) int32 {
	return int32(m.credit.Load()) + int32(min(reads-m.billed.Load(), 1<<30))
}

// bill charges a write against the reads since the last, and reports whether
// any credit is left.
func (m *RWMutex) bill(reads uint32) bool {
	return inline.Value(func() bool {
		visits := m.visits()
		credit := min(max(m.balance(reads)-readsPerVisit*visits, 0), maxCredit*visits)
		publish.Uint32(&m.credit, uint32(credit))
		publish.Uint32(&m.billed, reads)
		return credit > 0
	})
}

// RUnlock undoes the RLock that returned t. A token is good for one call.
func (m *RWMutex) RUnlock(t RToken) {
	inline.Do(func() {
		if t.seat != nil && t.seat.turn.Load() == t.turn {
			t.seat.leave(t.turn)
		} else {
			t.crowd.leave()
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

// Lock locks m for writing: while the readers are spread, in time proportional
// to GOMAXPROCS.
func (m *RWMutex) Lock() {
	m.gate.Lock()
	m.exclude(true)
}

// TryLock locks m for writing if nobody holds it, and reports whether it did.
func (m *RWMutex) TryLock() bool {
	if !m.gate.TryLock() {
		return false
	}
	if !m.exclude(false) {
		m.Unlock()
		return false
	}
	return true
}

// exclude turns readers away, and reports whether those inside have left, which
// it may wait for. Once a record has been seen empty, later readers step back.
func (m *RWMutex) exclude(wait bool) bool {
	mode := m.mode.Add(writing)
	if !m.shared.gone() && (!wait || !m.await(m.shared.gone)) {
		return false
	}
	if mode&spread == 0 {
		m.bill(m.shared.reads())
		return true
	}
	reads := uint32(0)
	for r := range m.readers.All() {
		if !r.gone() && (!wait || !m.await(r.gone)) {
			return false
		}
		reads += r.reads()
	}
	if !m.bill(reads) {
		m.billed.Store(m.shared.reads())
		m.mode.Store(writing)
	}
	return true
}

func soon(gone func() bool) bool {
	for range spins {
		if gone() {
			return true
		}
	}
	return false
}

// await returns true once gone does.
func (m *RWMutex) await(gone func() bool) bool {
	if soon(gone) {
		return true
	}
	wake := make(chan struct{}, 1)
	m.sleeper.Store(&wake)
	defer m.sleeper.Store(nil)
	// A reader may look for a sleeper before its leaving is visible. That lasts
	// far less than soon does, but nothing promises so: hence the timeout.
	for timeout := time.Millisecond; !soon(gone); {
		select {
		case <-wake:
		case <-time.After(timeout):
			timeout = min(2*timeout, time.Minute)
		}
	}
	return true
}

// Unlock unlocks m for writing. It panics if m is not write-locked.
func (m *RWMutex) Unlock() {
	mode := m.mode.Load()
	if mode&writing == 0 {
		panic("percpu: Unlock of an RWMutex that is not write-locked")
	}
	publish.Uint32(&m.mode, mode&^writing) // nobody else changes it meanwhile
	m.gate.Unlock()
}
