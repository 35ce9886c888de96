// Package mesi is the MESI coherence protocol, for caches that never run out of
// room. A [Line] says what an access costs, and [Bytes] says whether it would
// still cost that if every byte had a line to itself.
package mesi

import "math/bits"

// MaxCores is the most cores that a Line can track.
const MaxCores = 256

// A State is the state of one core's copy of a line.
type State uint8

// The states.
const (
	Invalid State = iota
	Shared
	Exclusive
	Modified
	States = 4
)

func (s State) String() string { return "ISEM"[s : s+1] }

// A Line is the state of one line in all caches. The zero Line is in none.
type Line struct {
	holders Cores
	count   uint16 // of holders
	state   State  // of every holder
	written bool
	writer  uint8 // the core that wrote last
	last    uint8 // the core that got a copy to read last
}

// A Change is what one access did.
type Change struct {
	From, To State // of the accessing core
	// Others is the number of copies in other cores, which went from OthersFrom to OthersTo.
	Others               uint16
	OthersFrom, OthersTo State
	// Transfer means that the line came from the cache of core Source because of
	// a write. Reading a line that nobody has written is a first touch, not a transfer.
	Transfer bool
	Source   uint8
}

// Invalidations returns the number of copies that the access destroyed.
func (c *Change) Invalidations() int {
	if c.OthersTo != Invalid {
		return 0
	}
	return int(c.Others)
}

// State returns the state of a core's copy.
func (l *Line) State(core uint8) State {
	if l.holders[core/64]>>(core%64)&1 == 0 {
		return Invalid
	}
	return l.state
}

// Access applies a core's read or write, and describes it in c.
func (l *Line) Access(core uint8, write bool, c *Change) {
	from, others := l.State(core), l.count
	*c = Change{}
	c.From, c.OthersFrom = from, l.state
	if from != Invalid {
		others--
	} else if l.written {
		c.Transfer, c.Source = true, l.writer
	} else if write && others > 0 {
		c.Transfer, c.Source = true, l.last
	}
	bit := uint64(1) << (core % 64)
	switch {
	case write:
		c.Others = others
		l.holders = Cores{}
		l.holders[core/64] = bit
		l.count, l.state, l.written, l.writer = 1, Modified, true, core
	case from == Invalid:
		if others > 0 && l.state != Shared {
			c.Others, c.OthersTo = 1, Shared
		}
		if l.state = Shared; others == 0 {
			l.state = Exclusive
		}
		l.holders[core/64] |= bit
		l.count, l.last = l.count+1, core
	}
	c.To = l.state
}

// Bytes tracks, for every byte of a line, the cores that hold its latest value.
type Bytes struct {
	size int
	// holders has a word for each byte for the first 64 cores, then the same
	// for the next 64, as far as cores have been seen.
	holders []uint64
	written [4]uint64
}

// NewBytes returns the bytes of an unused line of up to 256 bytes.
func NewBytes(lineSize int) Bytes { return Bytes{size: lineSize} }

// Access applies a core's read or write. It reports whether any of the bytes
// had to be fetched from another core, and whether another core's copy of any
// was destroyed.
func (b *Bytes) Access(core uint8, offset, size int, write bool) (fetched, invalidated bool) {
	first, bit := int(core/64)*b.size, uint64(1)<<(core%64)
	if missing := first + b.size - len(b.holders); missing > 0 {
		b.holders = append(b.holders, make([]uint64, missing)...)
	}
	for i := offset; i < offset+size; i++ {
		mine := &b.holders[first+i]
		held := *mine&bit != 0
		if write {
			*mine &^= bit
			for j := i; j < len(b.holders); j += b.size {
				if b.holders[j] != 0 {
					fetched, invalidated, b.holders[j] = fetched || !held, true, 0
				}
			}
			b.written[i/64] |= 1 << (i % 64)
		} else if !held && b.written[i/64]>>(i%64)&1 != 0 {
			fetched = true
		}
		*mine |= bit
	}
	return fetched, invalidated
}

// A Cores is a set of cores.
type Cores [MaxCores / 64]uint64

// Add adds a core to the set.
func (s *Cores) Add(core uint8) { s[core/64] |= 1 << (core % 64) }

// Len returns the number of cores in the set.
func (s *Cores) Len() int {
	n := 0
	for _, w := range s {
		n += bits.OnesCount64(w)
	}
	return n
}
