package forecast

import (
	"math"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// seenTick is the most nanoseconds that a memory access or a call takes by itself. Time
	// beyond that belongs to something that the model does not see.
	seenTick = 1.0
	// steadyWork is the most by which the ticks of an operation differ between two runs in which
	// nothing spins.
	steadyWork = 1.25
)

// A workload is a modelled run, per operation.
type workload struct {
	run      *evidence.Run
	hardware *evidence.Hardware
	ops      float64
	// ns is an operation's time on one CPU, but for collecting, the GC's serial part. tick is a tick's.
	ns, collecting, tick float64
	// parallel is the number of cores that had work, on average, and workers that of those that had any.
	parallel, workers float64
	// spinning is an operation's ticks on all cores, if the program's own loops of waiting or
	// retrying make them more than on one.
	spinning float64
}

// parallelism returns the mean number of cores that were running, or waiting for a mutex.
func parallelism(run *evidence.Run) float64 {
	m := run.Model
	return max(1, min(float64(run.CPUs), float64(m.Work+m.Parked)/float64(m.Elapsed)))
}

func newWorkload(run *evidence.Run) *workload {
	m := run.Model
	w := &workload{run: run, hardware: m.Hardware, ops: float64(m.Ops), parallel: parallelism(run)}
	w.collecting = max(0, min(m.Native.CyclesPerOp*m.Native.CycleNs, m.Native.NsPerOp/2))
	w.ns = m.Native.NsPerOp - w.collecting
	w.tick = w.ns / m.Alone
	w.workers = max(w.parallel, float64(min(m.Workers, run.CPUs)))
	if w.parallel*steadyWork >= w.workers && m.Ops >= int64(OpsPerCore*run.CPUs) {
		w.parallel = w.workers // The rest is the start and the end of a short run.
	}
	if ticks := float64(m.Work-max(0, m.Blocked-m.Parked)) / w.ops; ticks > steadyWork*m.Alone {
		w.spinning = ticks
	}
	return w
}

// solve returns the time for an operation on all cores, and where the cores' time goes.
func (w *workload) solve(s scenario, cure Cure) (ns float64, spent Spent) {
	m, cores := w.run.Model, w.parallel
	if s.unseen < 0 && w.tick > seenTick {
		cores = w.workers // They may wait less than it seems, because their work is longer.
	}
	t := s.times(w.hardware, int(math.Ceil(w.workers)))
	scattered, _ := w.stalls(&m.Scattered, s, t)
	if cores < 2 {
		scattered *= cores - 1 // Goroutines that take turns stay on one core.
	}
	lines := w.queues(s, t, cure, cores)

	// The locks are played out beside lines that have no queues, and the queues settled afterwards.
	spent.Locks = make([]LockTime, len(m.Locks))
	if classes := w.lockClasses(s, t, cure); len(classes) > 0 && cores >= 1.5 {
		var company float64
		spent.Locks, company = play(classes, len(m.Locks), int(math.Round(cores)), w.ns, scattered+lines.unqueued(), t)
		scattered *= company
		lines.scale(company)
	}
	each := w.ns + scattered
	for _, l := range spent.Locks {
		each += l.Busy + l.Idle
	}
	each, spent.Lines = lines.settle(each, cores)

	tick := min(w.tick, seenTick)
	if s.unseen > 0 {
		tick = w.tick
	}
	var spinning float64
	if extra := w.spinning*tick - each; extra > 0 {
		if i := w.mostRetried(); i < 0 {
			spinning, each = extra, each+extra
		} else {
			extra *= 1 - cure.Lines[i]
			spent.Lines[i], each = spent.Lines[i]+extra, each+extra
		}
	}

	// Stopping and restarting the world wakes the cores in a tree.
	serial := w.collecting + m.Native.CyclesPerOp*2*t.threadWake*math.Log2(cores)
	if cure.GC {
		serial = 0
	}
	ns = each/cores + serial
	spent.Work, spent.Scattered, spent.GC = w.ns/ns, scattered/ns, serial*cores/ns
	spent.Waiting, spent.Unused = spinning/ns+w.workers-cores, float64(w.run.CPUs)-w.workers
	for i := range spent.Lines {
		spent.Lines[i] /= ns
	}
	for i, l := range spent.Locks {
		spent.Locks[i] = LockTime{l.Busy / ns, l.Idle / ns}
	}
	return ns, spent
}

// mostRetried returns the line whose retries can explain the spinning, or -1.
func (w *workload) mostRetried() int {
	at, most := -1, int64(0)
	for i, line := range w.run.Lines {
		if s := line.Spread; s != nil && s.Misses != nil && s.Misses.Retries > max(most, s.Misses.Atomics) {
			at, most = i, s.Misses.Retries
		}
	}
	return at
}
