package forecast

import (
	"math"
	"slices"
)

// A lockClass is the locks of one shape, and how an operation uses them.
type lockClass struct {
	index   int // in the run
	channel bool
	// writes and reads are the holds of an operation, and writing and reading their lengths.
	writes, reads, writing, reading float64
	// moving is the stall under a lock that comes from another core, and staying that under the
	// next hold on the same core. It fades by a factor of e in fade holds, as the data arrive.
	moving, staying, fade float64
	// slowPath is what a mutex costs more while it has waiters, even if it is free.
	slowPath float64
	hottest  float64
	locks    []lock // the hottest first
}

// maxLocks is a number of locks among which cores hardly ever meet.
const maxLocks = 1 << 12

// lockTicks is the ticks of locking and unlocking: two calls, and two atomic operations.
const lockTicks = 10

// heldTick returns the nanoseconds of a tick under a mutex. Each hold counts one tick more than
// was seen, so that arithmetic alone can fill it.
func (w *workload) heldTick(s scenario) float64 {
	m := w.run.Model
	var holds, held float64
	for _, l := range m.Locks {
		if h := l.Holds; h != nil && !l.Channel {
			holds, held = holds+float64(h.Writes+h.Reads)/w.ops, held+float64(h.WriteTicks+h.ReadTicks)/w.ops
		}
	}
	held += holds
	tick := min(w.tick, seenTick)
	switch unseen := w.ns - tick*m.Alone; {
	case held <= 0:
		return tick
	case s.unseen == 0: // No unseen time lies in the locks' own code.
		tick += unseen / max(held, m.Alone-lockTicks*holds)
	case s.unseen > 0:
		tick += unseen / held
	}
	return min(tick, w.ns/held) // A goroutine that loses its core in the model keeps its locks.
}

func (w *workload) lockClasses(s scenario, t times, cure Cure) (classes []*lockClass) {
	m, tick, miss := w.run.Model, w.heldTick(s), t.transfer*w.hardware.Miss
	for i, l := range m.Locks {
		h := l.Holds
		// A lock that each core takes only once is part of the start, however short the run.
		if h == nil || cure.Locks[i] || float64(h.Writes+h.Reads) < 2*w.workers {
			continue
		}
		per := func(sum, n int64) float64 { return float64(max(0, sum)) / float64(max(1, n)) }
		c := &lockClass{
			index: i, channel: l.Channel, hottest: h.Hottest, writes: float64(max(0, h.Writes)) / w.ops, reads: float64(max(0, h.Reads)) / w.ops,
			writing: (per(h.WriteTicks, h.Writes) + 1) * tick, reading: (per(h.ReadTicks, h.Reads) + 1) * tick,
			moving: per(h.MoveMisses, h.Moves) * miss, staying: per(h.StayMisses, h.Writes-h.Moves) * miss,
		}
		if l.Channel { // All that is done under its lock is the runtime's, and known.
			c.writing = per(h.WriteTicks, h.Writes) * min(w.tick, seenTick)
		} else {
			c.slowPath = lockTicks * min(w.tick, seenTick)
		}
		others := 0.0
		if rest := 1 - h.Hottest; rest > 0 {
			others = max(1, min(maxLocks, math.Round(rest*rest/max(h.Overlap-h.Hottest*h.Hottest, 1.0/maxLocks/maxLocks))))
		}
		c.locks = make([]lock, 1+int(others))
		if c.staying > 0 {
			c.fade = max(1, float64(h.Lines)/float64(len(c.locks))*miss/c.staying)
		}
		classes = append(classes, c)
	}
	return classes
}

// A lock is a sync.Mutex, a sync.RWMutex or the lock of a channel.
type lock struct {
	// Its cache line.
	owner *cpu
	free  float64 // when the line can serve the next request

	holder *cpu // the last
	streak float64

	locked  bool
	woken   bool // a goroutine is awake and trying, so Unlock wakes no other
	waiters []*goroutine

	readers int        // that hold it, or have been let in
	writer  *goroutine // that holds it, or waits for the readers
	blocked []*goroutine
}

// activeSpins is how many rounds Go's mutexes spin before they park.
const activeSpins = 4

// touch brings the lock's line to g's core, and reports whether it had to.
func (g *goroutine) touch(l *lock) (missed bool) {
	c := g.cpu
	if l.owner == c || c.line == l && g.now < c.keeps {
		return false
	}
	start := max(g.now, l.free)
	if l.owner != nil {
		l.owner.line, l.owner.keeps = l, start+g.keep
	}
	l.owner, l.free = c, start+g.transfer
	g.pass(l.free - g.now)
	return true
}

// look reads the lock's word. A copy for reading does not let the core write.
func (g *goroutine) look(l *lock) {
	if g.touch(l) {
		if g.cpu.line = nil; l.owner == g.cpu {
			l.owner = nil
		}
	}
}

func (g *goroutine) lock(l *lock, channel bool) {
	g.touch(l)
	awake, waited := false, false
	for spins := 0; l.locked && !g.done; {
		// A goroutine does not spin while another waits for its P, and only one thread spins
		// for a lock of the runtime.
		if spins < activeSpins && (channel && (awake || !l.woken) || !channel && g.cpu.next == nil && len(g.cpu.queue) == 0) {
			if !l.woken && (channel || len(l.waiters) > 0) {
				l.woken, awake = true, true
			}
			spins++
			g.pass(g.spin)
		} else if g.touch(l); l.locked {
			if l.woken = l.woken && !awake; waited {
				l.waiters = slices.Insert(l.waiters, 0, g)
			} else {
				l.waiters = append(l.waiters, g)
			}
			g.park()
			awake, waited, spins = true, true, 0
		} else {
			break
		}
		if g.look(l); !l.locked {
			g.touch(l)
		}
	}
	l.locked, l.woken = true, l.woken && !awake
}

func (g *goroutine) unlock(l *lock, channel bool) {
	g.touch(l)
	if l.locked = false; len(l.waiters) > 0 && !l.woken {
		next := l.waiters[0]
		l.woken, l.waiters = true, l.waiters[1:]
		g.ready(next, channel)
	}
}

// write holds a lock exclusively for some time.
func (g *goroutine) write(c *lockClass, l *lock, ns float64) {
	if g.lock(l, c.channel); len(l.waiters) > 0 || l.woken {
		ns += c.slowPath
	}
	if c.reads > 0 {
		g.touch(l)
		if l.writer = g; l.readers > 0 {
			g.park()
		}
	}
	if l.holder != g.cpu {
		l.holder, l.streak, ns = g.cpu, 0, ns+c.moving
	} else if l.streak++; c.staying > 0 {
		ns += c.staying * math.Exp(-l.streak/c.fade)
	}
	g.pass(ns)
	if c.reads > 0 {
		g.touch(l)
		blocked := l.blocked
		l.writer, l.readers, l.blocked = nil, len(blocked), nil
		for _, reader := range blocked {
			g.ready(reader, false)
		}
	}
	g.unlock(l, c.channel)
}

// read holds a lock for reading. A reader that finds a writer parks without spinning.
func (g *goroutine) read(l *lock, ns float64) {
	if g.touch(l); l.writer != nil {
		l.blocked = append(l.blocked, g)
		g.park()
	} else {
		l.readers++
	}
	g.pass(ns)
	g.touch(l)
	if l.readers--; l.readers == 0 && l.writer != nil {
		g.ready(l.writer, false)
	}
}
