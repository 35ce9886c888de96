package sim

import (
	"github.com/hotline-go/hotline/internal/model/mesi"
	"github.com/hotline-go/hotline/internal/model/names"
	"github.com/hotline-go/hotline/internal/model/wire"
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
	uses             []lockUse
}

type lockUse struct {
	stack uint32
	verb  string
	count int64
}

// maxUses bounds the stacks that are remembered for a lock.
const maxUses = 64

func (r *lockRecord) use(stack uint32, verb string) {
	for i := range r.uses {
		if r.uses[i].stack == stack {
			r.uses[i].count++
			return
		}
	}
	if len(r.uses) < maxUses {
		r.uses = append(r.uses, lockUse{stack, verb, 1})
	}
}

type lockInstance struct {
	addr, born uint64
	waits      int
	count      int64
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
		s := m.shape(l.addr, l.addr, 8, stack)
		if l.record = m.round.locks[s]; l.record == nil {
			l.record = new(lockRecord)
			l.record.place, l.record.class = m.place(l.addr)
			if len(m.round.locks) < maxLocks {
				m.round.locks[s] = l.record
			}
		}
		l.record.spread.instances++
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
	verb := m.sites[a.stack].verb
	switch a.kind {
	case wire.EvSend:
		verb = "send"
	case wire.EvRecv:
		verb = "receive"
	}
	if verb != "" && a.holds[1].lock() == addr {
		r.channel = a.onChannel()
		r.own.add(change, 1, true, crossNode)
		r.use(a.stack, verb)
	} else {
		r.guarded.add(change, 1, true, crossNode)
	}
	if change.Transfer {
		r.spread.add(&d.lock.count, 1, earlier.core, a.core)
	}
}

func (m *machine) acquire(e *wire.Event) {
	g, h, verb := m.g, hold(e.Addr), "lock"
	if e.Kind == wire.EvRLock {
		h, verb = h|readHold, "read-lock"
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
	l := m.lockAt(e.Addr)
	if l.waits++; l.waits <= warmUp {
		return
	}
	r := m.recordOf(l, w.stack)
	r.waits++
	r.waitTicks += max(0, int64(e.Clock-max(w.since, m.round.since.elapsed)))
	r.use(w.stack, verb)
	r.spread.add(&l.count, 1, m.core, m.core)
}
