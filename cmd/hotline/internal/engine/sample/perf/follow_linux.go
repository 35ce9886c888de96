package perf

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"time"

	"golang.org/x/sys/unix"
)

// followers are timers that each go with one thread from CPU to CPU, and have a ring
// of their own.
type followers struct {
	byThread map[int]*events // nil if the timers are inherited
	most     int             // descriptors
	room     int             // bytes of locked memory
	opened   int
	ended    time.Duration // what the closed ones counted
	err      error         // why some thread was last left out
}

func newFollowers(cpus int) followers {
	return followers{byThread: map[int]*events{}, most: spareDescriptors(), room: lockableMemory(cpus) / 2}
}

// Follows reports whether the timer samples only the threads that it is given.
func (t *Timer) Follows() bool { return t.followers.byThread != nil }

// Follow samples these threads from now on, and no others. If the limits do not
// allow for them all, the first have precedence.
func (t *Timer) Follow(threads []int) {
	f := &t.followers
	kept := threads[:min(len(threads), f.most)]
	if len(kept) < len(threads) {
		f.err = lacksDescriptors(len(threads))
	}
	wanted := make(map[int]bool, len(kept))
	for _, thread := range kept {
		wanted[thread] = true
	}
	for thread, e := range f.byThread {
		if !wanted[thread] {
			f.ended, f.room = f.ended+counted(e), f.room+len(e.rings[0])
			e.close()
			delete(f.byThread, thread)
		}
	}
	for _, thread := range kept {
		if f.byThread[thread] != nil {
			continue
		}
		switch err := t.follow(thread, len(kept)-len(f.byThread)); {
		case errors.Is(err, ErrLockedMemory):
			f.err, f.most = lacksMemory(len(threads)), len(f.byThread)
			return
		case err != nil && !errors.Is(err, unix.ESRCH):
			f.err = err
			return
		}
	}
}

// follow gives a thread its share of the room, of which some is kept for later ones.
func (t *Timer) follow(thread, waiting int) error {
	const later = 16
	f, e := &t.followers, new(events)
	size := min(1<<bits.Len(uint(max(0, f.room)/(waiting+later)))/2, t.ringSize())
	f.opened++
	_, part := math.Modf(float64(f.opened) * math.Phi) // spreads any number of them evenly
	fd, err := t.openClock(e, thread, -1, part, 0)
	if err == nil {
		err = e.mapRing(fd, max(size, leastRing), leastRing)
	}
	if err != nil {
		e.close()
		return err
	}
	f.byThread[thread], f.room = e, f.room-len(e.rings[0])
	return nil
}

// Followed returns the CPU time of the threads while they were followed, and the
// reason if one was refused.
func (t *Timer) Followed() (time.Duration, error) {
	total := t.followers.ended
	for _, e := range t.followers.byThread {
		total += counted(e)
	}
	return total, t.followers.err
}

func counted(e *events) time.Duration {
	var count [8]byte
	_, _ = unix.Read(e.fds[0], count[:]) // an event outlives its thread
	return time.Duration(binary.NativeEndian.Uint64(count[:]))
}
