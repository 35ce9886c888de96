package timing

import (
	"time"

	"github.com/hotline-go/hotline/internal/procfs"
)

const (
	// A thread's scheduler statistics vanish with it, so they are polled. At
	// this interval polling takes about 1% of one CPU.
	pollInterval = 30 * time.Millisecond

	// tick is the step in which the kernel reports the machine's CPU time.
	tick = 10 * time.Millisecond

	// wakeCost is the waiting that a thread can bring on itself each time it
	// gets a CPU: a halted virtual CPU has to be woken, which shows as steal
	// time too, or the waker has to make way. Contended locks and channels do
	// this thousands of times a second. A rival process costs whole time
	// slices, which are ten times longer.
	wakeCost = 200 * time.Microsecond
)

// A snapshot is the state of a process and its machine at one time.
type snapshot struct {
	at      time.Time
	used    procfs.Usage // by the process so far
	cpus    int          // that it may use
	machine procfs.Machine
}

// A history is a process's snapshots in order. It is empty without /proc.
type history []snapshot

// watch polls a process that has just started, until stop is called.
func watch(pid int) (stop func() history) {
	proc, err := procfs.Host()
	if err != nil {
		return func() history { return nil }
	}
	done, result := make(chan struct{}), make(chan history)
	go func() {
		w := watcher{proc: proc, pid: pid}
		began := time.Now()
		for {
			w.poll()
			select {
			case <-time.After(max(pollInterval, time.Since(began)/50)):
			case <-done:
				result <- w.history
				return
			}
		}
	}()
	return func() history {
		close(done)
		return <-result
	}
}

type watcher struct {
	proc    procfs.FS
	pid     int
	last    procfs.Process
	used    procfs.Usage
	history history
}

func (w *watcher) poll() {
	process, err := w.proc.Process(w.pid)
	at := time.Now()
	if err != nil || !process.Schedstat {
		return
	}
	machine, err := w.proc.Machine()
	if err != nil {
		return
	}
	step := process.Since(w.last)
	w.used.Run += step.Run
	w.used.Wait += step.Wait
	w.used.Timeslices += step.Timeslices
	w.last = process
	w.history = append(w.history, snapshot{at, w.used, min(len(process.CPUs), machine.CPUs), machine})
}

// describeBenchmark fills in what s suffered during its timed part, which
// lasted for timed and ended at end. Set-up is often serial, and would
// otherwise hide how many CPUs the benchmark itself keeps busy.
func (h history) describeBenchmark(s *Sample, end time.Time, timed time.Duration) {
	var window history
	for _, snap := range h {
		if !snap.at.Before(end.Add(-timed)) && !snap.at.After(end) {
			window = append(window, snap)
		}
	}
	if len(window) < 3 {
		h.describeCommand(s)
		return
	}
	first, last := window[0], window[len(window)-1]
	ran := last.used.Run - first.used.Run
	s.Busy = min(ran.Seconds()/last.at.Sub(first.at).Seconds(), float64(last.cpus))
	s.suffered(first, last, ran)
}

// describeCommand fills in what s suffered during its whole life.
func (h history) describeCommand(s *Sample) {
	if len(h) < 2 {
		return
	}
	first, last := h[0], h[len(h)-1]
	// s.Busy includes child processes, which the snapshots do not.
	s.suffered(first, last, time.Duration(s.Busy*float64(last.at.Sub(first.at))))
}

// suffered sets what the process lost between two snapshots, in which it ran
// for ran.
//
// Waiting in the run queue is no proof of other work: a program with more
// threads than CPUs waits for itself. Nor is other work proof of harm: at idle
// priority, or on spare CPUs, it delays nobody. Only the time that the process
// waited, that others ran, and that it had room to use counts as displaced.
func (s *Sample) suffered(first, last snapshot, ran time.Duration) {
	wall := last.at.Sub(first.at)
	machine := last.machine.Since(first.machine)
	waited := last.used.Wait - first.used.Wait
	waking := time.Duration(last.used.Timeslices-first.used.Timeslices) * wakeCost
	others := machine.Busy - ran - tick
	room := time.Duration(last.cpus)*wall - ran
	s.Waiting = waited.Seconds() / wall.Seconds()
	// A program that mostly sleeps loses little by waiting in its short bursts.
	if lost := min(waited-waking, others, room); lost > 0 {
		s.Displaced = lost.Seconds() / max(ran+lost, wall).Seconds()
	}
	if stolen := machine.Steal - waking - tick; stolen > 0 {
		s.Stolen = stolen.Seconds() / max(machine.Busy+machine.Steal, wall).Seconds()
	}
}
