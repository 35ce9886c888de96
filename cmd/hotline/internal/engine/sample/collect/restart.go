package collect

import (
	"math"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// Restart drops the evidence so far, for a caller that wants one short stretch after
// another. It keeps what is known of the goroutines, which is costly to learn. From
// then on the collector is frugal: it says nothing of the heap, and names locks only
// in a stretch in which some are contended.
func (c *Collector) Restart() {
	old := *c
	*c = *newCollector(old.Target, old.runtime, false)
	c.RuntimeErr, c.looker.tracker, c.heap.due, c.frugal = old.RuntimeErr, old.looker.tracker, math.MaxInt64, true
	c.procs, c.exclusive, c.callers = old.procs, old.exclusive, old.callers
}

// paceSweep makes a frugal collector's search for goroutines that have woken follow
// the CPU time that the target has just used, since waking takes some.
func (c *Collector) paceSweep(cpu time.Duration) {
	const least, most, cpuForEach = 4, 256, 100 * time.Microsecond
	if c.frugal && c.looker.tracker != nil {
		c.looker.tracker.SweepSize = min(max(int(cpu/cpuForEach), least), most)
	}
}

// isContended reports whether a twentieth of a CPU, and of those in use, goes to
// waiting for locks or for anything that may be a pool. Less can be no finding.
func (f *filler) isContended() bool {
	const part = 0.05
	w := f.window
	var cpus float64
	for wait, n := range w.waits {
		place, moving := f.looker.places[wait.stack], w.arrivals[wait] > 0
		queues := place != nil && evidence.IsChannelReason(wait.reason) &&
			(place.Awaited() == evidence.AwaitsRoom || place.Awaited() == evidence.AwaitsItem && place.Channel.Capacity > 0)
		if evidence.IsLockReason(wait.reason) || moving && (queues || !isOrdinary(wait.reason)) {
			cpus += n / float64(w.looks)
		}
	}
	for s, spent := range w.stacks {
		if call, ok := f.findLockCall(s); ok && call.inside {
			cpus += spent.time.Seconds() / w.wall.Seconds()
		}
	}
	return cpus >= part*max(1, w.cpu.Seconds()/w.wall.Seconds())
}

// isOrdinary reports whether a reason does not by itself suggest a lock.
func isOrdinary(reason string) bool {
	switch reason {
	case evidence.ReasonNetwork, evidence.ReasonSleep, evidence.ReasonRunnable, evidence.ReasonSyscall, evidence.ReasonWaitGroup, evidence.ReasonGC:
		return true
	}
	return evidence.IsOnCPU(reason) || evidence.IsChannelReason(reason)
}
