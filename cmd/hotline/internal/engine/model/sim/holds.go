package sim

import "github.com/hotline-go/hotline/cmd/hotline/internal/evidence"

// What an operation on a channel does under the channel's lock.
const (
	channelTicks = 16
	channelLines = 2 // the rest of the runtime's hchan, and the buffer or a waiter
)

// holds sums up how the locks of one shape are held.
type holds struct {
	evidence.Holds
	hottest int64
	squares float64 // the sum over the locks of their holds, squared
}

func (h *holds) count(l *lockInstance) {
	h.squares += float64(2*l.holds + 1)
	l.holds++
	h.hottest = max(h.hottest, l.holds)
}

func (h *holds) evidence() *evidence.Holds {
	total := float64(h.Writes + h.Reads)
	if total == 0 {
		return nil
	}
	e := h.Holds
	e.Hottest, e.Overlap = float64(h.hottest)/total, h.squares/total/total
	return &e
}

// A section is a goroutine's hold of a lock that passes between cores.
type section struct {
	lock  *lockInstance // nil if there is none
	since uint64
	moved bool
}

func (s *section) miss(l *line, epoch uint32) {
	h := &s.lock.record.holds
	if s.moved {
		h.MoveMisses++
	} else {
		h.StayMisses++
	}
	if l.guarded != epoch {
		l.guarded = epoch
		h.Lines++
	}
}

// passesRound reports whether a lock has passed between cores more often than a hand-off does.
func (m *machine) passesRound(addr uint64) bool {
	l := m.locks[addr]
	return l != nil && l.moves > warmUp
}

// take notes that the running goroutine has taken a lock. It returns a zero section unless the
// hold counts.
func (m *machine) take(addr uint64) section {
	if m.round.paused || m.g.writing.lock != nil {
		return section{}
	}
	l := m.lockAt(addr)
	moved := l.core != m.core
	if l.core = m.core; moved {
		l.moves++
	}
	if l.moves <= warmUp {
		return section{}
	}
	m.recordOf(l, m.g.stack).holds.count(l)
	return section{l, m.g.clock, moved}
}

func (m *machine) beginWriting(addr uint64) {
	g := m.g
	if l := g.writing.lock; l != nil && l.addr == addr {
		g.writing.since = g.clock // An RWMutex's writer is now past the readers too.
	} else if s := m.take(addr); s.lock != nil {
		g.writing = s
		s.lock.record.holds.Writes++
		if s.moved {
			s.lock.record.holds.Moves++
		}
	}
}

func (m *machine) beginReading(addr uint64) {
	if s := m.take(addr); s.lock != nil {
		m.g.reading = s
		s.lock.record.holds.Reads++
	}
}

func (m *machine) endSection(addr uint64) {
	g := m.g
	if l := g.writing.lock; l != nil && l.addr == addr {
		l.record.holds.WriteTicks += int64(g.clock - g.writing.since)
		g.writing = section{}
	} else if l := g.reading.lock; l != nil && l.addr == addr {
		l.record.holds.ReadTicks += int64(g.clock - g.reading.since)
		g.reading = section{}
	}
}

func (m *machine) useChannel(addr uint64) {
	s := m.take(addr)
	if s.lock == nil {
		return
	}
	r := s.lock.record
	r.channel = true
	r.holds.Writes++
	r.holds.WriteTicks += channelTicks
	if s.moved {
		r.holds.Moves++
		r.holds.MoveMisses += channelLines
	}
}
