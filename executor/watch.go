package executor

import (
	"sync"
	"time"

	"github.com/hotline-go/hotline/topology"
)

// A watch follows the machine. The kernel announces no change of quota or
// affinity, so it polls, but only while workers are awake: an idle executor has
// no timer running.
type watch struct {
	// Guarded by Executor.mu.
	timer  *time.Timer
	armed  bool
	looked time.Time

	mu     sync.Mutex // held from reading the machine to publishing its layout
	seen   shape
	speeds map[int]float64 // by CPU, so that each is timed once
}

// A shape is cheap to read, and changes whenever the layout should.
type shape struct {
	cpus               topology.Set
	parallelism, procs int
}

func shapeOf(l topology.Limits, procs int) shape { return shape{l.CPUs, l.Parallelism(), procs} }

// resumeWatch sees to it that the machine is looked at. The caller holds e.mu.
func (e *Executor) resumeWatch() {
	if w := &e.watch; !w.armed && !e.stopped {
		w.armed = true
		w.timer.Reset(e.host.interval - time.Since(w.looked))
	}
}

func (e *Executor) tick() {
	e.refresh()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.watch.armed = false; len(e.asleep) < len(e.workers) {
		e.resumeWatch()
	}
}

func (e *Executor) refreshIfDue() {
	e.mu.Lock()
	due := time.Since(e.watch.looked) >= e.host.interval && !e.stopped
	e.mu.Unlock()
	if due {
		e.refresh()
	}
}

// refresh lays the workers out again if the machine has changed. If it cannot
// be read, or is caught in mid-change, the old layout stands until the next look.
func (e *Executor) refresh() {
	e.watch.mu.Lock()
	defer e.watch.mu.Unlock()
	e.mu.Lock()
	e.watch.looked = time.Now()
	e.mu.Unlock()

	machine, procs := e.plan.Load().machine, e.host.procs()
	if limits, err := topology.ReadLimits(e.host.root, 0); err == nil && !e.flat && !limits.CPUs.IsEmpty() {
		if now := shapeOf(limits, procs); now != shapeOf(machine.Limits, procs) {
			if machine, err = e.host.discover(); err != nil || shapeOf(machine.Limits, procs) != now {
				return
			}
		}
	}
	if shapeOf(machine.Limits, procs) == e.watch.seen {
		return
	}
	l := e.layOut(machine, procs)
	l.placeShards(e.shards)
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.stopped {
		e.assign(l)
		e.publish(l)
	}
}

// layOut returns a layout that lacks only its shards. The caller holds e.watch.mu.
func (e *Executor) layOut(machine *topology.Topology, procs int) *layout {
	e.watch.seen = shapeOf(machine.Limits, procs)
	l := newLayout(machine, &e.config, procs)
	if e.pinning != Unpinned {
		l.rate(func(cpu int) float64 {
			if e.watch.speeds[cpu] == 0 {
				e.watch.speeds[cpu] = e.host.speed(cpu)
			}
			return e.watch.speeds[cpu]
		})
	}
	l.placeClasses(e.classes, e.askPlacement)
	return l
}

// askPlacement calls the user's hook, if there is one.
func (e *Executor) askPlacement(class Class, groups []Group) []Group {
	if e.placement == nil {
		return nil
	}
	defer func() {
		if v := recover(); v != nil {
			e.reportPanic(newPanicError(v))
		}
	}()
	return e.placement(class, groups)
}
