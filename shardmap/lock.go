package shardmap

import (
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

// spins is how often to look before sleeping: about as long as a wake-up takes.
const spins = 1000

// lock locks the group, or reports false if it is frozen.
func (g *group) lock() bool {
	return g.state.CompareAndSwap(unlocked, locked) || g.lockSlowly()
}

func (g *group) lockSlowly() bool {
	for want := locked; ; want = contended { // once woken, we answer for the other sleepers
		for range spins {
			switch g.state.Load() {
			case frozen:
				return false
			case unlocked:
				if g.state.CompareAndSwap(unlocked, want) {
					return true
				}
			}
		}
		g.sleep()
	}
}

func (g *group) unlock() {
	if g.state.Swap(unlocked) == contended {
		g.wake(false)
	}
}

// freeze turns the caller's lock into one that nobody can take again. It wakes
// everyone, whatever the state: a waiter that was just woken, and would have
// passed the turn on, will now leave instead.
func (g *group) freeze() {
	g.state.Store(frozen)
	if g.waitRoom().sleepers.Load() != 0 {
		g.wake(true)
	}
}

// A waitRoom holds the goroutines that sleep on some of the groups of all maps.
type waitRoom struct {
	sleepers cacheline.Int32
	mu       sync.Mutex
	queues   map[*group][]chan struct{}
}

var waitRooms [61]waitRoom

func (g *group) waitRoom() *waitRoom {
	return &waitRooms[uintptr(unsafe.Pointer(g))/8%uintptr(len(waitRooms))]
}

// sleep returns when the lock may have been released.
func (g *group) sleep() {
	room := g.waitRoom()
	room.sleepers.Add(1)
	defer room.sleepers.Add(-1)
	room.mu.Lock()
	if !g.state.CompareAndSwap(locked, contended) && g.state.Load() != contended {
		room.mu.Unlock()
		return
	}
	if room.queues == nil {
		room.queues = map[*group][]chan struct{}{}
	}
	woken := make(chan struct{})
	room.queues[g] = append(room.queues[g], woken)
	room.mu.Unlock()
	<-woken
}

// wake wakes the longest sleeper, or all of them.
func (g *group) wake(all bool) {
	room := g.waitRoom()
	room.mu.Lock()
	defer room.mu.Unlock()
	queue := room.queues[g]
	for len(queue) > 0 {
		close(queue[0])
		if queue = queue[1:]; !all {
			break
		}
	}
	if len(queue) == 0 {
		delete(room.queues, g)
	} else {
		room.queues[g] = queue
	}
}
