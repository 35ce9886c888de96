package collect

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/naming"
)

// maxTakers bounds the stacks of one lock whose sections are followed.
const maxTakers = 32

// A taker is a stack that had to wait for a lock.
type taker struct {
	lock  int
	stack *stack
	call  lockCall
}

// holders says which locks a stack keeps others waiting for.
type holders struct {
	*filler
	sections map[*code.Func][]lockSection
	received map[int]bool  // the channels on which receivers wait
	queues   map[int]queue // by lock
}

// A queue is a channel on which senders wait for a receiver.
type queue struct {
	elemSize int
	// standard says that the standard library sends on it. No other reaches that code.
	standard bool
}

type lockSection struct {
	lock  int
	insts []bool
}

// fillHolders finds, for each lock, the samples and waits of those who hold it.
func (f *filler) fillHolders(takers []taker) {
	h := holders{filler: f, sections: map[*code.Func][]lockSection{}, received: map[int]bool{}, queues: map[int]queue{}}
	followed := map[int]int{}
	for _, t := range takers {
		if place := f.looker.places[t.stack]; place != nil && place.Awaited() == evidence.AwaitsItem {
			h.received[t.lock] = true
		}
	}
	for _, t := range takers {
		if followed[t.lock]++; followed[t.lock] <= maxTakers {
			h.follow(t)
		}
	}
	for _, s := range inOrder(f.window.stacks) {
		for _, i := range h.heldBy(s) {
			f.run.Locks[i].Held = addSample(f.run.Locks[i].Held, f.window.stacks[s].sample(f.id(s)))
		}
	}
	for _, w := range f.waits() {
		if evidence.IsOnCPU(w.reason) {
			continue
		}
		for _, i := range h.heldBy(w.stack) {
			f.run.Locks[i].Asleep = append(f.run.Locks[i].Asleep, f.waited(w))
		}
	}
}

// follow notes the code that a waiter runs once it has its turn.
func (h *holders) follow(t taker) {
	lock, place := &h.run.Locks[t.lock], h.looker.places[t.stack]
	release := naming.Release{Shape: t.call.Shape, Path: lock.Path}
	var awaited evidence.Awaited
	if place != nil && lock.Channel {
		awaited, lock.Capacity = place.Awaited(), place.Channel.Capacity
	}
	switch {
	case t.call.Shape == evidence.ShapeC || t.call.Shape == evidence.ShapeSpin:
		return
	case t.call.Verb == evidence.VerbLock:
		release.Verbs, release.Path = []string{evidence.VerbUnlock}, nil
		if t.call.Shape == evidence.ShapeMutex {
			release.Path = h.namer.Operand(t.call.callers(t.stack), 0)
		}
	case t.call.Verb == evidence.VerbWait:
		release.Verbs = []string{evidence.VerbSignal, evidence.VerbBroadcast}
	case awaited == evidence.AwaitsRoom:
		release.Verbs = []string{evidence.VerbReceive}
	case awaited == evidence.AwaitsItem && lock.Capacity > 0:
		release.Verbs = []string{evidence.VerbSend}
	default:
		return
	}
	section := h.namer.Section(t.call.callers(t.stack), release)
	if t.call.Verb != evidence.VerbLock {
		// A buffer of empty values carries nothing, and only counts.
		counts := awaited == evidence.AwaitsRoom && place.Channel.ElemSize == 0 && lock.Capacity > 0
		// Nobody waits to give a place back, so a channel with waiters at both ends is a queue.
		isQueue := awaited == evidence.AwaitsRoom && h.received[t.lock]
		if !isQueue && (counts || section.Released && len(lock.Path) > 0) {
			lock.Paired = true
		} else {
			if awaited == evidence.AwaitsRoom {
				h.queues[t.lock] = queue{place.Channel.ElemSize, h.isStandard(t.call.callers(t.stack)[0])}
			}
			return
		}
	}
	for fn, insts := range section.Insts {
		h.sections[fn] = append(h.sections[fn], lockSection{t.lock, insts})
	}
}

// heldBy returns the locks that a stack holds, other than one that it is taking or releasing.
func (h *holders) heldBy(s *stack) (locks []int) {
	if !s.own {
		return nil
	}
	for _, held := range h.namer.Held(s.pcs) {
		locks = append(locks, h.lock(held.Path, s.pcs[held.Frame], evidence.ShapeMutex))
	}
	var lent bool
	for _, pc := range s.pcs {
		fn := h.Program.Func(pc)
		lent = lent || h.namer.Lends(pc)
		for _, section := range h.sections[fn] {
			if lock := &h.run.Locks[section.lock]; section.insts[fn.Index(pc+1)-1] && (!lent || lock.Channel || lock.Shape != evidence.ShapeMutex) {
				locks = append(locks, section.lock)
			}
		}
		for i, q := range h.queues {
			if h.stacks.isOwn(pc) && (q.standard || !h.isStandard(pc)) && h.namer.Receives(fn, q.elemSize) {
				locks = append(locks, i)
			}
		}
	}
	if call, ok := h.findLockCall(s); ok {
		own := h.lockOf(s, call)
		_, isQueue := h.queues[own]
		locks = slices.DeleteFunc(locks, func(i int) bool { return i == own && !isQueue })
	}
	slices.Sort(locks)
	return slices.Compact(locks)
}
