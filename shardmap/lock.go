package shardmap

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
)

// A group's lock is a futex-style mutex, because a sync.Mutex would not fit in
// the header. These are the values of group.state.
const (
	unlocked uint32 = iota
	locked
	contended // locked, and someone may be asleep
	frozen    // moved to a newer table, and never written again
)

// Between looks at a lock, a waiter pauses for so many cycles, doubling. While it
// keeps away, the holder keeps the line. In all it is about as long as a wake-up.
const (
	firstPause = 128
	lastPause  = 8192
)

//go:noinline
func pause(cycles int) {
	for range cycles {
	}
}

// lock locks the group, or reports false if it is frozen.
func (g *group) lock() bool {
	return g.state.CompareAndSwap(unlocked, locked) || g.lockSlowly()
}

// lockSlowly lets a running goroutine overtake a sleeper, which is much faster
// than waiting for it to wake, but only once: then the lock is handed over.
func (g *group) lockSlowly() bool {
	for want := locked; ; want = contended { // once woken, we answer for the other sleepers
		for cycles := firstPause; cycles <= lastPause; cycles *= 2 {
			switch g.state.Load() {
			case frozen:
				return false
			case unlocked:
				if g.state.CompareAndSwap(unlocked, want) {
					return true
				}
			}
			pause(cycles)
		}
		if g.sleep(want == contended) {
			return true
		}
	}
}

func (g *group) unlock() {
	if !g.state.CompareAndSwap(locked, unlocked) {
		g.unlockSlowly()
	}
}

// freeze turns the caller's lock into one that nobody can take again. It wakes
// everyone, whatever the state: a waiter that was just woken, and would have
// passed the turn on, will now leave instead.
func (g *group) freeze() {
	g.state.Store(frozen)
	if room := g.waitRoom(); room.sleepers.Load() != 0 {
		room.mu.Lock()
		defer room.mu.Unlock()
		for _, s := range room.queues[g] {
			s.woken <- false
		}
		delete(room.queues, g)
	}
}

// A waitRoom holds the goroutines that sleep on some of the groups of all maps.
type waitRoom struct {
	sleepers cacheline.Int32
	mu       sync.Mutex
	queues   map[*group][]sleeper
}

type sleeper struct {
	woken     chan bool // true if it now holds the lock
	overtaken bool
}

var waitRooms [64]waitRoom

func (g *group) waitRoom() *waitRoom {
	return &waitRooms[uint64(uintptr(unsafe.Pointer(g)))*spread0>>58]
}

// sleep returns true with the lock, or false when it may have been released.
func (g *group) sleep(overtaken bool) bool {
	room := g.waitRoom()
	room.sleepers.Add(1)
	defer room.sleepers.Add(-1)
	room.mu.Lock()
	if !g.state.CompareAndSwap(locked, contended) && g.state.Load() != contended {
		room.mu.Unlock()
		return false
	}
	if room.queues == nil {
		room.queues = map[*group][]sleeper{}
	}
	queue, me := room.queues[g], sleeper{make(chan bool, 1), overtaken}
	place := len(queue)
	if overtaken {
		for place = 0; place < len(queue) && queue[place].overtaken; place++ {
		}
	}
	room.queues[g] = slices.Insert(queue, place, me)
	room.mu.Unlock()
	return <-me.woken
}

// unlockSlowly wakes the longest sleeper.
func (g *group) unlockSlowly() {
	room := g.waitRoom()
	room.mu.Lock()
	defer room.mu.Unlock()
	queue := room.queues[g]
	if len(queue) == 0 || !queue[0].overtaken {
		g.state.Store(unlocked)
	}
	if len(queue) > 0 {
		queue[0].woken <- queue[0].overtaken
	}
	if len(queue) > 1 {
		room.queues[g] = queue[1:]
	} else {
		delete(room.queues, g)
	}
}
