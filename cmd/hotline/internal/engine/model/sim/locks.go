package sim

import (
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/mesi"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/names"
)

// maxLocks bounds the locks that are followed at once.
const maxLocks = 1 << 16

// A lockRecord sums up the locks of one shape.
type lockRecord struct {
	place            names.Place
	class            class
	channel          bool
	spread           spread
	own, guarded     traffic
	waits, waitTicks int64
	uses, held       uses
	holds            holds
}

// uses counts by stack, for the first few that are seen.
type uses []use

type use struct {
	stack uint32
	count int64
}

const maxUses = 64

func (u *uses) add(stack uint32) {
	for i := range *u {
		if (*u)[i].stack == stack {
			(*u)[i].count++
			return
		}
	}
	if len(*u) < maxUses {
		*u = append(*u, use{stack, 1})
	}
}

type lockInstance struct {
	addr, born uint64
	waits      int
	count      tally
	core       uint8 // that took it last
	moves      int
	holds      int64
	record     *lockRecord // nil until something counts
}

func (m *machine) lockAt(addr uint64) *lockInstance {
	born := m.heap.find(addr).born
	l := m.locks[addr]
	if l == nil || l.born != born {
		if len(m.locks) == maxLocks {
			clear(m.locks)
		}
		l = &lockInstance{addr: addr, born: born}
		m.locks[addr] = l
	}
	return l
}

func (m *machine) recordOf(l *lockInstance, stack uint32) *lockRecord {
	if l.record == nil {
		s, _ := m.shape(l.addr, l.addr, 8, stack)
		if l.record = m.round.locks[s]; l.record == nil {
			l.record = new(lockRecord)
			l.record.place, l.record.class = m.place(l.addr)
			l.record.place.Used = stack
			if len(m.round.locks) < maxLocks {
				m.round.locks[s] = l.record
			}
		}
	}
	return l.record
}

// chargeLock counts the traffic between two accesses that a lock kept apart.
// None of it is false: padding cannot let them run at once.
func (m *machine) chargeLock(d *detail, addr uint64, earlier, a *access, change *mesi.Change, crossNode bool) {
	if d.lock == nil || d.lock.addr != addr {
		d.lock = m.lockAt(addr)
	}
	r := m.recordOf(d.lock, a.stack)
	if (a.onChannel() || m.sites[a.stack].locks) && a.holds[1].lock() == addr {
		r.channel = a.onChannel()
		r.own.add(change, 1, true, crossNode)
		r.uses.add(a.stack)
	} else {
		r.guarded.add(change, 1, true, crossNode)
		r.held.add(a.stack)
	}
	if change.Transfer {
		r.spread.add(&d.lock.count, 1, earlier.core, a.core)
	}
}

func (m *machine) acquire(e *eventlog.Event) {
	g, h := m.g, hold(e.Addr)
	if e.Kind == eventlog.EvRLock {
		h |= readHold
		m.beginReading(e.Addr)
	} else {
		m.beginWriting(e.Addr)
	}
	g.lock(h)
	g.acquired = m.seq
	w := g.waiting
	if w.lock != e.Addr {
		return
	}
	g.waiting = wait{}
	if m.round.paused {
		return
	}
	waited := max(0, int64(e.Clock-max(w.since, m.round.since.elapsed)))
	m.round.blocked += waited
	l := m.lockAt(e.Addr)
	if l.waits++; l.waits <= warmUp {
		return
	}
	r := m.recordOf(l, w.stack)
	r.waits++
	r.waitTicks += waited
	r.uses.add(w.stack)
	r.spread.add(&l.count, 1, m.core, m.core)
}
