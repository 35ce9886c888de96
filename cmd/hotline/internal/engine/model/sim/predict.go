package sim

import "github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/mesi"

// Other layouts get caches of their own. To keep that cheap they see only the lines that look
// as if they could be shared, and only a sample of a long round.

// The kinds of other layout.
const (
	wider = iota
	shifted
)

const (
	wideLine  = 128
	shiftStep = 8 // the most alignment that Go promises
	// A line is suspect once it has been accessed this often within nearEvents of another
	// core's access to neighbouring memory.
	suspect    = 8
	nearEvents = 4096

	// After a round's first events, one window in sampleRate is used.
	firstEvents  = 1 << 17
	windowEvents = 1 << 14
	sampleRate   = 8
)

func (m *machine) predict(l *line, a *access) {
	weight := int64(1)
	if n := m.seq - m.round.first; n >= firstEvents {
		if weight = sampleRate; n/windowEvents%sampleRate != 0 {
			return
		}
	}
	if l.detail == nil && (l.near[wider] < suspect || l.near[shifted] < suspect) {
		m.lookNextDoor(l, a)
	}
	for kind, near := range l.near {
		if near < suspect {
			continue
		}
		for _, c := range m.layouts(kind) {
			c.weight = weight
			c.access(a)
		}
	}
}

func (m *machine) lookNextDoor(l *line, a *access) {
	size := m.cache.lineSize()
	for _, addr := range [...]uint64{a.addr - size, a.addr + size} {
		n := m.cache.peek(m.cache.key(addr, a.home))
		if n == nil || n.core == a.core || a.seq-n.used > nearEvents || !a.writes() && n.state.State(n.core) != mesi.Modified {
			continue
		}
		theirs := m.cache.start(addr) + uint64(n.offset)
		for kind, near := range [...]bool{wider: theirs/wideLine == a.addr/wideLine, shifted: max(theirs, a.addr)-min(theirs, a.addr) < size} {
			if near {
				l.near[kind] = min(l.near[kind]+1, suspect)
				n.near[kind] = max(n.near[kind], l.near[kind])
			}
		}
	}
}

func (m *machine) layouts(kind int) []*cache {
	if m.others[kind] != nil {
		return m.others[kind]
	}
	if kind == wider {
		m.others[kind] = []*cache{newCache(m, wideLine, 0, otherLines)}
	}
	for shift := shiftStep; kind == shifted && shift < m.LineSize; shift += shiftStep {
		m.others[kind] = append(m.others[kind], newCache(m, m.LineSize, uint64(shift), otherLines))
	}
	return m.others[kind]
}

// predicts reports whether a conflict in this cache's layout is absent from the real layout,
// and could really happen.
func (c *cache) predicts(a, b *access) bool {
	m := c.m
	if m.cache.start(a.addr) == m.cache.start(b.addr) {
		return false
	}
	o := m.heap.find(a.addr)
	if c.shift == 0 || o.born == 0 || o.holds(b.addr) || o.size < 16 {
		return true
	}
	// Separate objects move together, by whole slots of their size class.
	slot := m.heap.page(a.addr).slot
	return slot != 0 && c.shift%min(slot&-slot, c.lineSize()) == 0
}
