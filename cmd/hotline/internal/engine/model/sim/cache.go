package sim

import (
	"math/bits"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/mesi"
)

const (
	// warmUp is how many transfers a line may have, in the life of an object,
	// before they count. Fewer are a hand-off, or memory that has been reused.
	warmUp = 32

	mainLines  = 1 << 18 // lines that are remembered
	otherLines = 1 << 12 // the same, for each predicted layout
	ways       = 4
	// detailBudget bounds the bytes spent on following lines closely, for each line remembered.
	detailBudget = 512
	maxRecent    = 12
)

// A cache is the state of all cores' caches, under one layout of memory.
type cache struct {
	m         *machine
	lineShift int
	shift     uint64 // added to every address
	lines     []line
	spare     int // bytes left for details
	epoch     uint32
	records   map[shape]*record
	room      int     // for more conflicts in the records
	crowded   bool    // some lines or conflicts found no room
	weight    int64   // how many events each stands for
	fills     int64   // lines that took the place of others
	blamed    *record // where the current access was charged
}

type line struct {
	key     uint64 // number and home; zero if unused
	state   mesi.Line
	used    uint64 // the number of the last event
	written uint64 // that of the last write
	born    uint64 // that of the newest object that has been transferred
	detail  *detail
	guarded uint32 // the epoch in which it last missed under a lock
	moves   uint8  // transfers, up to warmUp

	// For predictions: the last access, and the evidence against the neighbours.
	core, offset uint8
	near         [2]uint8
}

// A detail follows a contended line closely.
type detail struct {
	bytes  mesi.Bytes
	recent []access // the latest of each extent and direction
	// doubtful has, by core, a transfer that looks false so far. It becomes true sharing if
	// the core later uses bytes that the transfer brought.
	doubtful []charge

	size      int // charged to the budget
	epoch     uint32
	record    *record
	folded    int64 // how far the line lies past the first of its shape, in its object
	transfers tally
	cores     mesi.Cores    // that have missed
	lock      *lockInstance // the last one charged
}

func newCache(m *machine, lineSize int, shift uint64, lines int) *cache {
	c := &cache{
		m: m, lineShift: bits.TrailingZeros(uint(lineSize)), shift: shift,
		lines: make([]line, lines), spare: lines * detailBudget, weight: 1,
	}
	c.forget()
	return c
}

func (c *cache) lineSize() uint64 { return 1 << c.lineShift }

// start returns the address at which addr's line starts.
func (c *cache) start(addr uint64) uint64 { return (addr+c.shift)&^(c.lineSize()-1) - c.shift }

// key tells lines apart by the core that allocated the memory too. The program
// has one allocator cache, where real cores would each fill spans of their own.
func (c *cache) key(addr uint64, home uint8) uint64 {
	return (addr+c.shift)>>c.lineShift + uint64(home)*(1<<48+40503) + 1<<60
}

func (c *cache) set(key uint64) []line {
	return c.lines[(key+key>>16&0xffff*97)*ways&uint64(len(c.lines)-1):][:ways]
}

func (c *cache) peek(key uint64) *line {
	set := c.set(key)
	for i := range set {
		if set[i].key == key {
			return &set[i]
		}
	}
	return nil
}

// line returns a line, in place of the least recently used if it is new.
func (c *cache) line(key uint64) *line {
	set := c.set(key)
	oldest := &set[0]
	for i := range set {
		if l := &set[i]; l.key == key {
			return l
		} else if l.used < oldest.used {
			oldest = l
		}
	}
	if oldest.key != 0 && !c.m.round.paused {
		c.fills++
	}
	c.dropDetail(oldest)
	*oldest = line{key: key}
	return oldest
}

func (c *cache) forget() {
	c.epoch++
	c.fills = 0
	c.records, c.room, c.crowded = map[shape]*record{}, len(c.lines)/2, false
}

// access applies an access, and returns the last line that it touches.
func (c *cache) access(a *access) *line {
	room := c.start(a.addr) + c.lineSize() - a.addr
	if uint64(a.size) <= room {
		return c.accessLine(a)
	}
	head, tail := *a, *a
	head.size = uint8(room)
	tail.addr, tail.size = a.addr+room, a.size-head.size
	c.accessLine(&head)
	return c.access(&tail)
}

func (c *cache) accessLine(a *access) *line {
	l := c.line(c.key(a.addr, a.home))
	l.used, l.core, l.offset = a.seq, a.core, uint8(a.addr-c.start(a.addr))
	var change mesi.Change
	l.state.Access(a.core, a.writes(), &change)
	if change.Transfer {
		if born := c.m.heap.find(a.addr).born; born > l.born {
			l.born, l.moves = born, 0
			c.dropDetail(l)
		}
		if l.moves < warmUp {
			l.moves++
		} else if l.detail == nil {
			c.addDetail(l)
		}
	}
	if c.blamed = nil; l.detail != nil {
		c.follow(l.detail, a, &change)
	}
	if c == c.m.cache && c.m.waits(l, a, &change) {
		c.m.countMiss(l, a, &change, c.blamed)
	}
	if a.writes() {
		l.written = a.seq
	}
	return l
}

func (c *cache) addDetail(l *line) {
	cores := min(c.m.procs, mesi.MaxCores)
	size := 1024 + 8*int(c.lineSize())*((cores+63)/64) + 32*cores
	if c.spare < size {
		c.crowded = true
		return
	}
	c.spare -= size
	l.detail = &detail{bytes: mesi.NewBytes(int(c.lineSize())), size: size}
}

func (c *cache) dropDetail(l *line) {
	if l.detail != nil {
		c.spare += l.detail.size
		l.detail = nil
	}
}
