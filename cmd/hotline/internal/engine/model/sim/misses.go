package sim

import (
	"math/bits"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/mesi"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// Findings leave out hand-offs and lines that seldom move, but those take time too. So every
// miss is also counted here, once: against a contended line, a lock, or as scattered.

// maxSmall is the largest object whose allocator is known.
const maxSmall = 32 << 10

// misses sums up the misses on lines of one shape.
type misses struct {
	evidence.Misses
	seen, sharers int64 // the misses, retries included, and the sum of their lines' cores
}

func (s *misses) evidence() *evidence.Misses {
	e := s.Misses
	e.Sharers = float64(s.sharers) / float64(max(1, s.seen))
	return &e
}

// A miss is one that has been counted, and can be taken back.
type miss struct {
	in       *evidence.Misses
	counters [3]*int64
	clock    uint64
	gap      uint64 // ticks since the goroutine last missed on the line
	previous uint64 // the clock of the miss before it
}

func (s *miss) retract() {
	for _, n := range s.counters {
		if n != nil {
			*n--
		}
	}
	*s = miss{clock: s.previous}
}

// A visit holds a goroutine's last misses on a line.
type visit struct {
	key         uint64
	read, write miss
}

// visit returns the goroutine's record of a line, in place of its oldest if it has none.
func (g *goroutine) visit(key uint64) *visit {
	oldest := &g.visits[0]
	for i := range g.visits {
		v := &g.visits[i]
		if v.key == key {
			return v
		} else if max(v.read.clock, v.write.clock) < max(oldest.read.clock, oldest.write.clock) {
			oldest = v
		}
	}
	*oldest = visit{key: key}
	return oldest
}

// waits reports whether an access has to wait for another core. What the set-up wrote does not
// count: each core fetches that once, however long the run.
func (m *machine) waits(l *line, a *access, change *mesi.Change) bool {
	switch {
	case m.round.paused:
		return false
	case change.From != mesi.Invalid:
		return change.Invalidations() > 0
	case change.Transfer && (l.written > m.round.first || a.writes()):
		return true
	}
	// The stream leaves out the writes that fill a new object.
	o := m.heap.find(a.addr)
	return o.born > m.round.first && o.size <= maxSmall && a.home != a.core
}

// countMiss counts an access that waits. blamed is the record of its conflict, if it has one.
func (m *machine) countMiss(l *line, a *access, change *mesi.Change, blamed *record) {
	g, in := m.g, &m.round.scattered
	switch {
	case blamed != nil:
		d := l.detail
		d.cores.Add(a.core)
		in = &blamed.misses.Misses
		blamed.misses.seen++
		blamed.misses.sharers += int64(d.cores.Len())
	case g.writing.lock != nil && g.writing.lock.addr == a.holds[1].lock() && m.sites[a.stack].locks:
		return
	case g.writing.lock != nil:
		g.writing.miss(l, m.cache.epoch)
		return
	case (a.onChannel() || m.sites[a.stack].locks) && m.passesRound(a.holds[1].lock()):
		return // The lock's own line follows from how it is held.
	}
	v := g.visit(l.key)
	last, next := &v.write, miss{in: in, clock: g.clock}
	switch {
	case !a.writes():
		if last, next.counters[0] = &v.read, &in.Reads; change.Others > 0 {
			next.counters[1] = &in.FirstReads
		}
	case a.plain():
		next.counters[0] = &in.Stores
	default:
		next.counters[0], g.swapped = &in.Atomics, v
	}
	// A write after a read misses whenever the read does, since that brought only a copy.
	if next.gap = g.clock - max(v.read.clock, v.write.clock); a.writes() && v.read.clock > v.write.clock {
		next.gap = max(next.gap, v.read.gap)
	}
	if bucket := bits.Len64(next.gap|1) - 1; bucket < len(in.Again) {
		next.counters[2] = &in.Again[bucket]
	}
	for _, n := range next.counters {
		if n != nil {
			*n++
		}
	}
	next.previous = last.clock
	*last = next
}

// retry takes back the misses of a compare-and-swap that failed. How often it fails depends on
// time, which this schedule does not have.
func (g *goroutine) retry() {
	if v := g.swapped; v != nil && v.write.in != nil {
		v.write.in.Retries++
		if v.read.clock > v.write.previous {
			v.read.retract()
		}
		v.write.retract()
	}
	g.swapped = nil
}
