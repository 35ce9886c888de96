// Package threads keeps track of which of a process's threads run, at a cost that
// does not grow with those that sleep.
//
// The kernel counts a process's CPU time as a whole. So a roster reads only the
// threads that have run lately, and goes through all of them again when those no
// longer add up to the whole.
package threads

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/hotline-go/hotline/internal/procfs"
)

const (
	// few threads are all taken to be active. Of more, so many are at first.
	few = 64
	// restPerThread is 200 times what it takes to read one.
	restPerThread = 2 * time.Millisecond
	// retireAfter is how long a thread stays active without running.
	retireAfter = 30 * time.Second
	// Threads must miss this much CPU time, and a part in missedPart, to be looked for.
	leastMissed, missedPart = 20 * time.Millisecond, 50
)

// A Roster follows the threads of one process. Its zero value is ready, and it is
// safe for concurrent use.
type Roster struct {
	mu      sync.Mutex
	kernel  kernel // nil until the first reading
	started uint64
	all     map[int]*thread
	active  []*thread // the busiest first
	ran     map[int]*thread
	counted bool // the kernel keeps schedstat files

	readAt  time.Time
	scanDue time.Time
	// The CPU time of the process and of its threads, since the last scan.
	scanCPU, seen time.Duration
}

type thread struct {
	id            int
	first, last   procfs.Usage
	hasSwitches   bool // first holds them
	lately        time.Duration
	ranAt, readAt time.Time
}

// A Reading is what a process's threads have used since the roster's first.
type Reading struct {
	// Process has only the threads that have run meanwhile, without their CPUs.
	procfs.Process
	Count int // of all threads
}

// Read takes a reading. If the process has ended, the error matches [fs.ErrNotExist].
func (r *Roster) Read(pid int) (Reading, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.update(pid); err != nil {
		return Reading{}, fmt.Errorf("process %d: %w", pid, err)
	}
	reading := Reading{procfs.Process{PID: pid, Schedstat: r.counted}, len(r.all)}
	for _, t := range r.ran {
		reading.Threads = append(reading.Threads, procfs.Thread{TID: t.id, Usage: procfs.Usage{
			Run: t.last.Run - t.first.Run, Wait: t.last.Wait - t.first.Wait, Timeslices: t.last.Timeslices - t.first.Timeslices,
			Voluntary: t.last.Voluntary - t.first.Voluntary, Involuntary: t.last.Involuntary - t.first.Involuntary,
		}})
	}
	return reading, nil
}

// Rest returns the least time between readings that keeps their cost small.
func (r *Roster) Rest() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return restPerThread * time.Duration(len(r.active))
}

// Active returns the threads that have run lately, the busiest first, and the number
// of all. It reads them if it never has, or if refresh is set and it has rested.
func (r *Roster) Active(pid int, refresh bool) (ids []int, count int) {
	rest := r.Rest()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.all == nil || refresh && time.Since(r.readAt) >= rest {
		if r.update(pid) != nil {
			return nil, 0
		}
	}
	for _, t := range r.active {
		ids = append(ids, t.id)
	}
	return ids, len(r.all)
}

func (r *Roster) update(pid int) error {
	if r.kernel == nil {
		r.kernel = process(pid)
	}
	started, cpu, ok := r.kernel.whole()
	if !ok || r.all != nil && started != r.started {
		return fs.ErrNotExist
	}
	r.started, r.readAt = started, time.Now()
	if len(r.all) > few {
		for _, t := range r.active {
			r.read(t)
		}
	}
	used := cpu - r.scanCPU
	missing := !r.counted || used-r.seen > max(leastMissed, used/missedPart)
	if len(r.all) <= few || missing && !r.readAt.Before(r.scanDue) {
		if err := r.scan(); err != nil {
			return err
		}
		if r.scanCPU, r.seen = cpu, 0; len(r.all) > few { // they ran on during the scan
			_, r.scanCPU, _ = r.kernel.whole()
		}
	}
	if len(r.all) > few && r.counted {
		r.active = slices.DeleteFunc(r.active, func(t *thread) bool { return r.readAt.Sub(t.ranAt) > retireAfter })
	}
	slices.SortStableFunc(r.active, busiestFirst)
	return nil
}

func busiestFirst(a, b *thread) int { return cmp.Compare(b.lately, a.lately) }

// scan reads every thread, and makes them all active.
func (r *Roster) scan() error {
	ids, err := r.kernel.list()
	if err != nil {
		return err
	}
	before := r.all
	r.all, r.active = make(map[int]*thread, len(ids)), r.active[:0]
	for _, id := range ids {
		t := cmp.Or(before[id], &thread{id: id, hasSwitches: before != nil})
		if before == nil {
			t.first, _ = r.kernel.times(id)
			t.last, t.lately = t.first, t.first.Run
			r.counted = r.counted || t.first.Run > 0
		} else {
			r.read(t)
		}
		r.all[id], r.active = t, append(r.active, t)
	}
	if before == nil {
		r.begin()
		return nil // the guess may be wrong, so the next scan need not wait
	}
	for id := range r.ran {
		if r.all[id] == nil {
			delete(r.ran, id)
		}
	}
	r.scanDue = r.readAt.Add(restPerThread * time.Duration(len(ids)))
	return nil
}

// begin guesses that the threads that have run the most will go on.
func (r *Roster) begin() {
	r.ran = map[int]*thread{}
	slices.SortStableFunc(r.active, busiestFirst)
	for i, t := range r.active {
		if i < few || t.lately > r.active[0].lately/missedPart {
			t.ranAt = r.readAt
			r.readSwitches(t)
		}
	}
}

func (r *Roster) read(t *thread) {
	if t.readAt.Equal(r.readAt) {
		return
	}
	now, ok := r.kernel.times(t.id)
	if now.Run < t.last.Run && ok { // its ID has been reused
		*t = thread{id: t.id, hasSwitches: true}
	}
	if t.lately, t.readAt = 0, r.readAt; !ok || now.Run == t.last.Run && now.Timeslices == t.last.Timeslices {
		return
	}
	t.lately, t.ranAt = now.Run-t.last.Run, r.readAt
	r.seen, r.ran[t.id], r.counted = r.seen+t.lately, t, true
	t.last.Run, t.last.Wait, t.last.Timeslices = now.Run, now.Wait, now.Timeslices
	r.readSwitches(t)
}

// readSwitches reads a file that costs several times as much as the times do. So a
// thread's switches count from when it was first active.
func (r *Roster) readSwitches(t *thread) {
	voluntary, involuntary, ok := r.kernel.switches(t.id)
	if !ok {
		return
	}
	if t.last.Voluntary, t.last.Involuntary = voluntary, involuntary; !t.hasSwitches {
		t.first.Voluntary, t.first.Involuntary, t.hasSwitches = voluntary, involuntary, true
	}
}
