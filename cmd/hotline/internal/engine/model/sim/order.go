package sim

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
)

// A goroutine holds what orders a goroutine's accesses with those of others.
// Times are numbers of events.
type goroutine struct {
	id       uint64
	released uint64 // when it last did something that can publish memory
	acquired uint64 // when it last did something that can receive memory
	sent     [2]edge
	received [2]edge
	wokenBy  [2]edge
	held     []hold // outermost first
	waiting  wait

	clock            uint64 // of its last event
	stack            uint32 // of its last access
	asleep           bool   // it has been woken from a mutex, and has not run yet
	writing, reading section
	visits           [6]visit
	swapped          *visit // where its last access missed, if that was an atomic write
}

// An edge is a synchronization with a channel or another goroutine. The latest comes first.
type edge struct{ with, when uint64 }

func note(edges *[2]edge, with, when uint64) {
	if edges[0].with != with {
		edges[1] = edges[0]
	}
	edges[0] = edge{with, when}
}

func since(edges *[2]edge, with, when uint64) bool {
	return edges[0].with == with && edges[0].when > when || edges[1].with == with && edges[1].when > when
}

// A hold is the address of a lock, plus readHold if it is held for reading.
type hold uint64

const (
	readHold = 1
	maxHeld  = 8 // bounds the locks that are unlocked by other goroutines
)

func (h hold) lock() uint64 { return uint64(h &^ readHold) }

// excludes reports whether two goroutines cannot have these holds at once.
func (h hold) excludes(other hold) bool {
	return h != 0 && h.lock() == other.lock() && h&other&readHold == 0
}

type wait struct {
	lock, since uint64
	stack       uint32
}

// goroutine returns a goroutine's state. The state may have been evicted if thousands of other
// goroutines have run since this one last did.
func (m *machine) goroutine(id uint64) *goroutine {
	g := &m.goroutines[id%uint64(len(m.goroutines))]
	if g.id != id {
		*g = goroutine{id: id, held: g.held[:0]}
	}
	return g
}

func (g *goroutine) lock(h hold) {
	// An RWMutex's writer reports twice: past other writers, then past the readers.
	if n := len(g.held); n > 0 && g.held[n-1] == h && h&readHold == 0 {
		return
	}
	if len(g.held) == maxHeld {
		g.held = slices.Delete(g.held, 0, 1)
	}
	g.held = append(g.held, h)
}

func (g *goroutine) unlock(lock uint64) {
	for i := len(g.held) - 1; i >= 0; i-- {
		if g.held[i].lock() == lock {
			g.held = append(g.held[:i], g.held[i+1:]...)
			return
		}
	}
}

func (m *machine) wake(id uint64, fromMutex bool) {
	woken := m.goroutine(id)
	if woken.asleep = fromMutex; !fromMutex && woken != m.g {
		m.g.released, woken.acquired = m.seq, m.seq
		note(&woken.wokenBy, m.g.id, m.seq)
	}
}

// synchronize notes the order that an atomic or channel operation can impose.
func (g *goroutine) synchronize(kind uint8, addr, now uint64) {
	g.acquired = now
	switch kind {
	case eventlog.EvStore:
		g.released = now
	case eventlog.EvSend:
		g.released = now
		note(&g.sent, addr, now)
	case eventlog.EvRecv:
		g.released = now
		note(&g.received, addr, now)
	}
}

// handedOver reports whether the running goroutine's access follows on from an
// earlier one, as opposed to competing with it.
func (m *machine) handedOver(earlier, now *access, sameBytes bool) bool {
	g, from := m.g, &m.goroutines[earlier.goroutine%uint64(len(m.goroutines))]
	switch {
	case earlier.goroutine == g.id, since(&g.wokenBy, earlier.goroutine, earlier.seq):
		return true
	case earlier.onChannel() && now.onChannel():
		return earlier.kind != now.kind // Only senders compete with senders.
	case from.id != earlier.goroutine:
		return true // It is long gone.
	}
	for _, sent := range from.sent {
		if sent.when > earlier.seq && since(&g.received, sent.with, earlier.seq) {
			return true
		}
	}
	// Unless there is a data race, some lock or atomic orders plain accesses to the same
	// bytes. If that is contended, it gets a finding of its own.
	return sameBytes && earlier.plain() && now.plain() && from.released > earlier.seq && g.acquired > earlier.seq
}
