package collect

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// together is how close two accesses must be to count as a conflict. At a few
	// times this, handing an object from one goroutine to another would count.
	together = 30 * time.Microsecond
	// memory is how long a goroutine's use of some bytes is remembered.
	memory = 200 * time.Millisecond

	maxLines        = 4096
	maxParties      = 96 // of a line
	maxPartyStacks  = 32
	maxPartyUsers   = 8
	maxRecentUses   = 256
	maxConflictKeys = 512 // of a line
)

// A use is one access, as it happened.
type use struct {
	addr      uint64
	access    *access
	stack     *stack // of the snapshot, whose innermost address may be a neighbour's
	goroutine uint64
	thread    int
	cpu       int
	at        time.Duration
	spent     tally // zero unless a timer blamed this access

	line  *line
	party *party
}

// A line is a cache line that the program was seen to use.
type line struct {
	addr      uint64
	order     int // of first appearance
	parties   []*party
	conflicts map[[2]int]*evidence.Conflict

	heat  float64       // uses, fading with time
	spent time.Duration // by all its parties
	stack bool          // it is part of a goroutine's stack
	watch watchRecord
}

// A party is one instruction's use of some bytes of a line, on behalf of one
// call site.
type party struct {
	index  int
	offset int
	access *access
	entry  uint64 // see stack.entry
	// descriptor is that of its object's type, as linked, if the allocator recorded one.
	descriptor uint64

	heat   float64
	stacks map[*stack]*partyStack
	users  []user

	object   evidence.Object
	resolved bool // object has been looked up
	elemSize int  // if the object is a channel
}

type partyStack struct {
	seen   int64
	probed int64 // the part of seen that breakpoints on the instruction saw
	spent  tally
}

type user struct {
	goroutine uint64
	thread    int
	at        time.Duration
}

// needs reports whether p has a use for some of q's bytes. A nil check has none:
// it ignores what it reads.
func (p *party) needs(q *party) bool {
	return p.access.kind != evidence.NilCheck && p.offset < q.offset+q.access.size && q.offset < p.offset+p.access.size
}

type lineTable struct {
	byAddr map[uint64]*line
	added  int
	// crowded says that a line had too many parties, and unreported that there were
	// too many shared lines to record.
	crowded, unreported bool
}

func newLineTable() lineTable { return lineTable{byAddr: map[uint64]*line{}} }

func (t *lineTable) get(addr uint64) *line {
	l := t.byAddr[addr]
	if l == nil {
		if len(t.byAddr) >= maxLines {
			t.evict()
		}
		l = &line{addr: addr, order: t.added}
		t.byAddr[addr] = l
		t.added++
	}
	return l
}

// evict drops the less promising half of the lines. A program that streams
// through memory adds a line with every sample.
func (t *lineTable) evict() {
	worth := func(l *line) time.Duration {
		w := l.spent + time.Duration(l.heat*float64(time.Millisecond))
		if len(l.conflicts) > 0 {
			w *= 8
		}
		return w
	}
	lines := slices.SortedFunc(maps.Values(t.byAddr), func(a, b *line) int { return cmp.Compare(worth(a), worth(b)) })
	for _, l := range lines[:len(lines)/2] {
		delete(t.byAddr, l.addr)
	}
}

// enter adds a use to its line and party. It reports false if there is no room.
func (c *Collector) enter(u *use) bool {
	offset := u.addr % uint64(c.LineSize)
	u.line = c.lines.get(u.addr - offset)
	entry := u.stack.entry
	if entry == u.stack.pcs[0] {
		entry = 0 // the access is its own call site
	}
	if u.party = u.line.party(int(offset), u.access, entry); u.party == nil {
		c.lines.crowded = c.lines.crowded || len(u.line.conflicts) > 0
		return false
	}
	p := u.party
	ps := p.stacks[u.stack]
	if ps == nil && len(p.stacks) < maxPartyStacks {
		ps = new(partyStack)
		p.stacks[u.stack] = ps
	}
	if ps != nil {
		ps.seen++
		ps.spent.add(u.spent)
	}
	u.line.spent += u.spent.time

	p.users = slices.DeleteFunc(p.users, func(old user) bool { return old.goroutine == u.goroutine })
	if len(p.users) == maxPartyUsers {
		p.users = slices.Delete(p.users, 0, 1)
	}
	p.users = append(p.users, user{u.goroutine, u.thread, u.at})
	return true
}

func (l *line) party(offset int, a *access, entry uint64) *party {
	for _, p := range l.parties {
		if p.offset == offset && p.access.pc == a.pc && p.entry == entry {
			return p
		}
	}
	if len(l.parties) == maxParties {
		return nil
	}
	p := &party{index: len(l.parties), offset: offset, access: a, entry: entry, stacks: map[*stack]*partyStack{}}
	l.parties = append(l.parties, p)
	return p
}

// record takes a use that a timer found, and pairs it with those of other CPUs
// at nearly the same instant.
func (c *Collector) record(u use) {
	if !c.enter(&u) {
		return
	}
	u.line.heat++
	u.party.heat++
	old := slices.IndexFunc(c.recent, func(v use) bool { return u.at-v.at <= together })
	if old < 0 {
		old = len(c.recent)
	}
	c.recent = slices.Delete(c.recent, 0, max(old, len(c.recent)-maxRecentUses))
	for i := range c.recent {
		if v := &c.recent[i]; v.line == u.line && u.rivals(v) {
			c.pair(&u, v)
			c.pair(v, &u)
		}
	}
	c.recent = append(c.recent, u)
}

// rivals reports whether two uses came from different goroutines on different
// CPUs. Both conditions matter: goroutines migrate, and take turns on one CPU.
func (u *use) rivals(v *use) bool {
	return u.goroutine != v.goroutine && u.cpu != v.cpu
}

func (c *Collector) pair(writer, victim *use) {
	if !writer.access.kind.Writes() {
		return
	}
	conflict := c.conflict(writer, victim)
	conflict.Sampled++
	usedLately := slices.ContainsFunc(writer.line.parties, func(p *party) bool {
		return p.needs(writer.party) && slices.ContainsFunc(p.users, func(u user) bool {
			return u.goroutine == victim.goroutine && victim.at-u.at < memory
		})
	})
	if !usedLately {
		conflict.SampledApart++
	}
}

// conflict returns the counts for two parties to a line.
func (c *Collector) conflict(writer, victim *use) *evidence.Conflict {
	l, key := writer.line, [2]int{writer.party.index, victim.party.index}
	conflict := l.conflicts[key]
	if conflict == nil {
		conflict = &evidence.Conflict{Writer: key[0], Victim: key[1]}
		if l.conflicts == nil {
			l.conflicts = map[[2]int]*evidence.Conflict{}
		}
		if len(l.conflicts) < maxConflictKeys {
			l.conflicts[key] = conflict
		}
		c.resolve(l)
	}
	return conflict
}
