package collect

import (
	"math"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// nearby is how many of its own hits before and after a conflict a goroutine
// may touch the written bytes, and still be said to have a use for them.
const nearby = 8

// A watchRecord sums up the bursts on a line.
type watchRecord struct {
	bursts     int   // that caught something
	recent     int   // all, fading with time
	wordBursts []int // how often each word was watched
	hits       int64
	// moves is the most transfers a second that any burst with a conflict leaves
	// possible.
	moves float64
	// covered is the largest part of the busy threads that one burst watched.
	covered float64
}

// AddBurst takes the hits of a planned burst, in order of time. The kernel
// disarmed each point on a thread after limit hits, and all after duration.
func (c *Collector) AddBurst(plan *Plan, hits []isa.Snapshot, limit int, duration time.Duration) {
	if plan.line == nil {
		c.addProbes(plan, hits)
		return
	}
	l := plan.line
	type threadPoint struct {
		thread int
		point  uint64
	}
	counts, blind := map[threadPoint]int{}, map[int]bool{}
	var all, ordered []use
	for i := range hits {
		h := &hits[i]
		if u, ok := c.watched(l, h); ok {
			all = append(all, u)
			// Once one point is spent, a thread's hits no longer tell its whole story.
			if !blind[h.Thread] {
				ordered = append(ordered, u)
			}
		}
		key := threadPoint{h.Thread, h.Point}
		if counts[key]++; counts[key] >= limit {
			blind[h.Thread] = true
		}
	}
	if len(all) == 0 {
		return
	}
	l.watch.bursts++
	l.watch.hits += int64(len(ordered))
	paces, covered := c.paces(all, duration), c.covered(plan.Threads)
	l.watch.covered = max(l.watch.covered, covered)
	if c.countConflicts(ordered) > 0 {
		l.watch.moves = max(l.watch.moves, mostMoves(paces, 1/covered))
		c.findHolders(l)
	}
}

// watched turns a watchpoint's hit into a use of the line.
func (c *Collector) watched(l *line, h *isa.Snapshot) (use, bool) {
	thread := c.thread(h)
	fn := c.Program.Func(thread.PC)
	if fn == nil {
		return use{}, false
	}
	a := c.previous(fn, fn.Index(thread.PC))
	if c.Program.Arch.Early {
		a = c.accessAt(fn, thread.PC)
	}
	if a == nil {
		return use{}, false
	}
	u := use{access: a, stack: c.stack(a.pc, h, &thread), goroutine: h.Regs[c.Program.Arch.G], thread: h.Thread, cpu: h.CPU, at: h.Time}
	addr, ok := c.Program.Address(&thread, fn, a.index)
	if !ok || addr < l.addr || addr >= h.Point+wordSize || addr+uint64(a.size) <= h.Point {
		// The word is known even so, and the exact place if a timer has found it.
		addr = h.Point
		for _, p := range l.parties {
			if at := l.addr + uint64(p.offset); p.access.pc == a.pc && at-h.Point < wordSize {
				addr = at
			}
		}
	}
	u.addr = addr
	return u, u.stack.examine && c.enter(&u)
}

// countConflicts finds the uses that had to fetch the line because another core
// had just written to it, and returns their number.
func (c *Collector) countConflicts(uses []use) (found int) {
	for i := range uses {
		victim := &uses[i]
		var writers []*party
		for j := i - 1; j >= 0 && victim.at-uses[j].at <= together+c.planner.trap; j-- {
			writer := &uses[j]
			if writer.goroutine == victim.goroutine && writer.party == victim.party {
				break // earlier writes were counted against that use
			}
			if !writer.access.kind.Writes() || !victim.rivals(writer) || slices.Contains(writers, writer.party) {
				continue
			}
			writers = append(writers, writer.party)
			conflict := c.conflict(writer, victim)
			conflict.Watched++
			if !usesNearby(uses, i, writer.party) {
				conflict.Apart++
			}
			found++
		}
	}
	return found
}

// usesNearby reports whether the goroutine of uses[i] touches a party's bytes
// around that time.
func usesNearby(uses []use, i int, bytes *party) bool {
	for _, step := range []int{-1, +1} {
		for j, own := i, 0; 0 <= j && j < len(uses) && own <= nearby; j += step {
			if uses[j].goroutine == uses[i].goroutine {
				if own++; uses[j].party.needs(bytes) {
					return true
				}
			}
		}
	}
	return false
}

// A pace is how many times a second a thread would use and write the watched
// words if hits cost it nothing. It is infinite if that is too fast to tell.
type pace struct{ uses, writes float64 }

func (c *Collector) paces(uses []use, duration time.Duration) []pace {
	type run struct {
		first, last  time.Duration
		hits, writes int
	}
	runs := map[int]*run{}
	for _, u := range uses {
		r := runs[u.thread]
		if r == nil {
			r = &run{first: u.at}
			runs[u.thread] = r
		}
		r.last, r.hits = u.at, r.hits+1
		if u.access.kind.Writes() {
			r.writes++
		}
	}
	for _, r := range runs {
		if r.hits > nearby {
			c.planner.trap = min(c.planner.trap, (r.last-r.first)/time.Duration(r.hits-1))
		}
	}
	var paces []pace
	for _, r := range runs {
		gap := duration
		if r.hits > 1 {
			// The cost of a hit varies, and a bound must err on the fast side.
			gap = (r.last-r.first)/time.Duration(r.hits-1) - c.planner.trap*3/2
		}
		p := pace{uses: 1 / max(0, gap.Seconds())}
		if r.writes > 0 {
			p.writes = p.uses * float64(r.writes) / float64(r.hits)
		}
		paces = append(paces, p)
	}
	return paces
}

// mostMoves bounds the transfers a second of a line used at these paces. It
// moves there and back for each use by any thread but the fastest, and to every
// thread for each write, whichever is fewer. Each pace stands for scale threads.
func mostMoves(paces []pace, scale float64) float64 {
	var fastest, others, writes float64
	for _, p := range paces {
		others += math.Min(fastest, p.uses)
		fastest = math.Max(fastest, p.uses)
		writes += p.writes
	}
	if others *= scale; scale > 1 {
		others += (scale - 1) * fastest
	}
	return math.Min(2*others, scale*scale*float64(len(paces))*writes)
}

// covered returns the part of the recent samples that some threads had, which is all
// unless there were more busy threads than a burst can watch.
func (c *Collector) covered(threads []int) float64 {
	var watched, missed float64
	for thread, heat := range c.threads {
		if slices.Contains(threads, thread) {
			watched += heat
		} else if heat >= 1 {
			missed += heat
		}
	}
	if watched == 0 {
		return 1
	}
	return watched / (watched + missed)
}

// addProbes takes the hits of breakpoints on instructions, and shares out each
// instruction's heat among the lines that it turns out to use.
func (c *Collector) addProbes(plan *Plan, hits []isa.Snapshot) {
	for _, p := range plan.probes {
		var uses []use
		for i := range hits {
			h := &hits[i]
			thread := c.thread(h)
			if thread.PC != p.access.pc {
				continue
			}
			addr, ok := c.Program.Address(&thread, c.Program.Func(thread.PC), p.access.index)
			u := use{addr: addr, access: p.access, stack: c.stack(thread.PC, h, &thread), goroutine: h.Regs[c.Program.Arch.G], thread: h.Thread, at: h.Time}
			if ok && c.Locality != nil {
				c.Locality.AddHit(thread.PC, addr, h.CPU)
			}
			if ok && u.stack.examine && c.enter(&u) {
				uses = append(uses, u)
			}
		}
		for _, u := range uses {
			u.line.heat += p.heat / float64(len(uses))
			u.party.heat += p.heat / float64(len(uses))
			u.party.stacks[u.stack].probe()
			u.stack.probed++
		}
	}
}

func (ps *partyStack) probe() {
	if ps != nil {
		ps.probed++
	}
}
