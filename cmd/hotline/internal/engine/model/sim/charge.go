package sim

import (
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/mesi"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/names"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A record sums up the conflicts on lines of one shape.
type record struct {
	conflicts map[[2]uint64]*conflict
	order     []*conflict // as they were first seen
	spread    spread
	misses    misses
}

type spread struct {
	instances      int
	total, hottest int64
	cores          mesi.Cores
}

// A tally is one instance's part of a spread.
type tally struct {
	count   int64
	counted bool
}

func (s *spread) add(t *tally, n int64, a, b uint8) {
	if !t.counted {
		t.counted = true
		s.instances++
	}
	t.count += n
	s.total += n
	s.hottest = max(s.hottest, t.count)
	s.cores.Add(a)
	s.cores.Add(b)
}

// A conflict is a pair of accesses in which the earlier one made the later one miss.
type conflict struct {
	earlier, later party
	traffic        traffic
}

type party struct {
	offset, size int // in the line
	kind         uint8
	stack        uint32
	class        class
	place        names.Place
}

type traffic struct {
	transfers, falseTransfers, crossNode int64
	invalidations, falseInvalidations    int64
	transitions                          [mesi.States][mesi.States]int64
}

func (t *traffic) add(c *mesi.Change, n int64, sameBytes, crossNode bool) {
	invalidations := n * int64(c.Invalidations())
	t.invalidations += invalidations
	t.transitions[c.From][c.To] += n
	t.transitions[c.OthersFrom][c.OthersTo] += n * int64(c.Others)
	if !sameBytes {
		t.falseInvalidations += invalidations
	}
	if !c.Transfer {
		return
	}
	t.transfers += n
	if !sameBytes {
		t.falseTransfers += n
	}
	if crossNode {
		t.crossNode += n
	}
}

func (t *traffic) evidence() evidence.Traffic {
	e := evidence.Traffic{
		Transfers: t.transfers, False: t.falseTransfers, CrossNode: t.crossNode,
		Invalidations: t.invalidations, FalseInvalidations: t.falseInvalidations,
		Transitions: map[string]int64{},
	}
	for from, row := range t.transitions {
		for to, n := range row {
			if n > 0 {
				e.Transitions[mesi.State(from).String()+">"+mesi.State(to).String()] = n
			}
		}
	}
	return e
}

// A charge is a false transfer that has been counted, and can be taken back.
type charge struct {
	to     *traffic
	weight int64
	change mesi.Change
}

// follow accounts for an access to a contended line.
func (c *cache) follow(d *detail, a *access, change *mesi.Change) {
	size := int(a.size)
	if !a.plain() {
		size = 1 // Like a plain scalar, an atomic word is known by its first byte.
	}
	fetched, invalidated := d.bytes.Access(a.core, int(a.addr-c.start(a.addr)), size, a.writes())
	if d.epoch != c.epoch {
		d.epoch, d.record, d.lock, d.transfers = c.epoch, nil, nil, tally{}
		clear(d.doubtful)
	}
	if int(a.core) < len(d.doubtful) && (fetched || change.Transfer) {
		if doubt := &d.doubtful[a.core]; doubt.to != nil {
			if !change.Transfer {
				c.recharge(d, a, doubt)
			}
			doubt.to = nil
		}
	}
	switch {
	case c.m.round.paused:
	case change.Transfer:
		c.charge(d, a, change, fetched)
	case change.Invalidations() > 0:
		c.charge(d, a, change, invalidated)
	}
	d.remember(a, change.Transfer)
}

// recharge counts a transfer as true after all, and attributes it to a.
func (c *cache) recharge(d *detail, a *access, doubt *charge) {
	doubt.to.add(&doubt.change, -doubt.weight, false, c.m.crossesNodes(a.core, doubt.change.Source))
	d.transfers.count -= doubt.weight
	d.record.spread.total -= doubt.weight
	c.charge(d, a, &doubt.change, true)
}

func (m *machine) crossesNodes(a, b uint8) bool {
	return m.Nodes > 1 && int(a)%m.Nodes != int(b)%m.Nodes
}

func (c *cache) charge(d *detail, a *access, change *mesi.Change, sameBytes bool) {
	m := c.m
	earlier := d.cause(a, change.Transfer, sameBytes)
	if earlier == nil {
		return
	}
	lock := guard(earlier, a)
	if m.handedOver(earlier, a, sameBytes && lock == 0) {
		if c == m.cache && change.Transfer {
			m.round.handOffs++
		}
		return
	}
	crossNode := m.crossesNodes(a.core, change.Source)
	if lock != 0 {
		if c == m.cache {
			m.chargeLock(d, lock, earlier, a, change, crossNode)
		}
		return
	}
	if c != m.cache && (sameBytes || !c.predicts(earlier, a)) {
		return
	}
	conflict := c.conflict(d, earlier, a)
	if conflict == nil {
		return
	}
	conflict.traffic.add(change, c.weight, sameBytes, crossNode)
	c.blamed = d.record
	if change.Transfer {
		d.record.spread.add(&d.transfers, c.weight, earlier.core, a.core)
		if !sameBytes {
			for int(a.core) >= len(d.doubtful) {
				d.doubtful = append(d.doubtful, charge{})
			}
			d.doubtful[a.core] = charge{&conflict.traffic, c.weight, *change}
		}
	}
}

// cause returns the access by another core that a is in conflict with.
func (d *detail) cause(a *access, transfer, sameBytes bool) *access {
	var best *access
	var bestScore uint64
	for i := range d.recent {
		r := &d.recent[i]
		if r.core == a.core || !r.writes() && !a.writes() {
			continue
		}
		score := r.seq
		if r.overlaps(a) == sameBytes {
			score |= 1 << 63
		}
		if transfer && r.writes() {
			score |= 1 << 62
		}
		if score > bestScore {
			best, bestScore = r, score
		}
	}
	return best
}

func (d *detail) remember(a *access, transfer bool) {
	oldest := 0
	for i := range d.recent {
		r := &d.recent[i]
		if r.addr == a.addr && r.size == a.size && r.writes() == a.writes() {
			// A reader that already had the line must not hide the reader that fetched it.
			if transfer || a.writes() || r.core == a.core {
				*r = *a
			}
			return
		}
		if r.seq < d.recent[oldest].seq {
			oldest = i
		}
	}
	if len(d.recent) < maxRecent {
		d.recent = append(d.recent, *a)
	} else {
		d.recent[oldest] = *a
	}
}

// conflict returns the tally for two accesses, or nil if there is no room for it.
func (c *cache) conflict(d *detail, earlier, later *access) *conflict {
	start := c.start(later.addr)
	pack := func(a *access) uint64 {
		return uint64(a.stack)<<24 | (a.addr-start)<<16 | uint64(a.size)<<8 | uint64(a.kind)
	}
	key := [2]uint64{pack(earlier), pack(later)}
	if d.record == nil && c.room > 0 {
		var s shape
		s, d.folded = c.m.shape(later.addr, start, c.lineSize(), later.stack)
		d.record = c.recordFor(s)
	}
	if d.record != nil {
		if found := d.record.conflicts[key]; found != nil {
			return found
		}
	}
	if c.room == 0 {
		c.crowded = true
		return nil
	}
	c.room--
	added := &conflict{earlier: c.m.party(earlier, start, d.folded), later: c.m.party(later, start, d.folded)}
	d.record.conflicts[key], d.record.order = added, append(d.record.order, added)
	return added
}

func (c *cache) recordFor(s shape) *record {
	r := c.records[s]
	if r == nil {
		r = &record{conflicts: map[[2]uint64]*conflict{}}
		c.records[s] = r
	}
	return r
}

func (m *machine) party(a *access, lineStart uint64, folded int64) party {
	place, class := m.place(a.addr)
	place.Offset, place.Used = place.Offset-folded, a.stack
	return party{offset: int(a.addr - lineStart), size: int(a.size), kind: a.kind, stack: a.stack, class: class, place: place}
}
