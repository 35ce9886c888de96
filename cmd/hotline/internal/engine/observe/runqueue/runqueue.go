// Package runqueue observes how often and how long a process's threads wait for a
// CPU, and who has the CPU meanwhile.
//
// The totals come from /proc, which anyone may read. Where eBPF is permitted it
// adds each wait's length, the rivals' names, and exactly how much of the
// waiting was for hotline itself.
package runqueue

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/runqueue/bpf"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/threads"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
	"github.com/hotline-go/hotline/internal/procfs"
)

const maxRivals = 5

type observer struct {
	pace     observe.Pace
	proc     procfs.FS
	roster   *threads.Roster
	pid      int
	cpus     []int // that the target could use at first
	ownCPUs  int
	ending   atomic.Bool
	tracer   *bpf.Tracer // nil without eBPF
	traceErr error
	census   chan map[int]procfs.Process // the other processes at the start; nil if not wanted
	stop     func()
	err      error

	first, last *reading
	// A thread's counts vanish when it ends, so these are sums of the differences between
	// readings.
	usage     procfs.Usage
	own       time.Duration
	histogram [bpf.Buckets]int64
}

// A reading is every source at one moment.
type reading struct {
	at      time.Time
	target  threads.Reading
	own     time.Duration // hotline's CPU time
	machine procfs.Machine
	waits   bpf.Waits
}

// A Depth is how much an observer learns of the other processes.
type Depth int

// The depths.
const (
	Totals Depth = iota
	Names        // of the busiest
	// Traces uses eBPF if it may. Loading that takes a moment of CPU time, so make
	// the observer before the target starts.
	Traces
)

// NewObserver returns an observer of the threads in a roster.
func NewObserver(roster *threads.Roster, pace observe.Pace, depth Depth) observe.Meter {
	o := &observer{roster: roster, pace: pace}
	o.proc, o.err = procfs.Host()
	if depth >= Names {
		o.census = make(chan map[int]procfs.Process, 1)
	}
	if depth == Traces {
		o.tracer, o.traceErr = bpf.Load()
	}
	return o
}

func (o *observer) Start(pid int) {
	o.pid, o.cpus, o.ownCPUs = pid, proc.CPUs(pid), runtime.NumCPU()
	if o.tracer != nil {
		if err := o.tracer.Watch(pid); err != nil {
			o.dropTracer(err)
		}
	}
	if o.census != nil && o.err == nil {
		go func() { o.census <- o.proc.Census() }()
	}
	o.stop = o.pace.Poll(func() bool {
		if o.err == nil && (o.last == nil || o.ending.Load() || time.Since(o.last.at) >= o.roster.Rest()) {
			o.err = o.read(pid)
		}
		return o.err == nil
	})
}

func (o *observer) dropTracer(err error) {
	o.tracer.Close()
	o.tracer, o.traceErr = nil, err
}

func (o *observer) read(pid int) (err error) {
	r := &reading{at: time.Now()}
	if r.target, err = o.roster.Read(pid); err != nil {
		return err
	}
	if o.tracer != nil {
		if r.waits, err = o.tracer.Read(); err != nil {
			o.dropTracer(err)
		}
	}
	r.own, _ = proc.CPUTime(os.Getpid())
	if r.machine, err = o.proc.MachineOn(o.cpus); err != nil {
		return err
	}
	if o.last != nil {
		o.step(o.last, r)
	}
	o.first, o.last = cmp.Or(o.first, r), r
	return nil
}

// step adds what /proc shows of the time between two readings.
func (o *observer) step(from, to *reading) {
	used := to.target.Since(from.target.Process)
	o.usage.Run += used.Run
	o.usage.Wait += used.Wait
	o.usage.Timeslices += used.Timeslices
	o.usage.Voluntary += used.Voluntary
	o.usage.Involuntary += used.Involuntary
	own := to.own - from.own
	o.own += own
	if used.Wait <= own {
		return
	}

	notOwn := float64(used.Wait-own) / float64(used.Wait)
	before := make(map[int]procfs.Usage, len(from.target.Threads))
	for _, t := range from.target.Threads {
		before[t.TID] = t.Usage
	}
	for _, t := range to.target.Threads {
		wait := notOwn * float64(t.Wait-before[t.TID].Wait)
		if count := t.Timeslices - before[t.TID].Timeslices; count > 0 && wait >= float64(count) {
			o.histogram[min(bits.Len64(uint64(wait)/uint64(count)), bpf.Buckets)-1] += count
		}
	}
}

func (o *observer) Stop(run *evidence.Run) {
	o.Lap(run)
	if o.tracer != nil {
		o.tracer.Close()
	}
}

func (o *observer) Lap(run *evidence.Run) {
	o.ending.Store(true)
	o.stop()
	o.fill(run)
	o.first, o.usage, o.own, o.histogram = o.last, procfs.Usage{}, 0, [bpf.Buckets]int64{}
}

func (o *observer) fill(run *evidence.Run) {
	if o.first == nil || !o.last.target.Schedstat {
		why := cmp.Or(o.err, errors.New("this kernel keeps no schedstat files (CONFIG_SCHED_INFO)"))
		run.AddBlindSpot(fmt.Sprintf("waiting for a CPU could not be measured: %v", why))
		return
	}
	machine := o.last.machine.Since(o.first.machine)
	wall := o.last.at.Sub(o.first.at)
	// The kernel measures idle time exactly, but only samples busy time at its ticks.
	busy := wall*time.Duration(machine.CPUs) - machine.Idle - machine.Steal
	// Where hotline may use more CPUs than the target, only a part of its time was on these.
	own := o.own * time.Duration(machine.CPUs) / time.Duration(max(1, machine.CPUs, o.ownCPUs))
	q := &evidence.RunQueue{
		PID: o.pid, Wall: wall, CPUs: machine.CPUs,
		Run: o.usage.Run, Wait: o.usage.Wait, Timeslices: o.usage.Timeslices,
		Own: min(o.own, o.usage.Wait), Others: max(0, busy-o.usage.Run-own), Steal: machine.Steal,
		Histogram: slices.Clone(o.histogram[:]),
	}
	if o.tracer != nil {
		o.addTraced(q)
	} else if o.traceErr != nil {
		q.Untraced = o.traceErr.Error()
	}
	// A second census is worth its cost only if the target waited and others ran.
	if o.census != nil && min(q.Wait, q.Others) > q.Run/20 {
		q.Neighbours = neighbours(o.proc, <-o.census, o.pid, o.cpus)
	}
	run.RunQueue = q
	run.Switches = &evidence.Switches{Wall: wall, Threads: o.last.target.Count, Voluntary: o.usage.Voluntary, Involuntary: o.usage.Involuntary}
}

func (o *observer) addTraced(q *evidence.RunQueue) {
	from, to := o.first.waits, o.last.waits
	q.Traced, q.Own = to.Total-from.Total, to.Own-from.Own
	for i := range q.Histogram {
		q.Histogram[i] = int64(to.Histogram[i] - from.Histogram[i])
	}
	q.Rivals = mergeRivals(to.Rivals, func(pid int) string {
		name, _ := os.ReadFile(proc.Path(pid, "comm"))
		return strings.TrimSuffix(string(name), "\n")
	})
}

// mergeRivals returns the costliest rivals, one for each name. The kernel saw
// the names of threads, so it prefers what nameOf says of a process still alive.
func mergeRivals(seen []bpf.Rival, nameOf func(pid int) string) []evidence.Rival {
	processNames := map[int]string{0: ""}
	merged := map[string]evidence.Rival{}
	for _, s := range seen {
		if _, ok := processNames[s.PID]; !ok {
			processNames[s.PID] = nameOf(s.PID)
		}
		name := cmp.Or(processNames[s.PID], s.Name)
		r, ok := merged[name]
		if ok && r.PID != s.PID {
			s.PID = 0
		}
		merged[name] = evidence.Rival{Name: name, PID: s.PID, Wait: r.Wait + s.Wait}
	}
	rivals := slices.SortedFunc(maps.Values(merged), func(a, b evidence.Rival) int {
		return cmp.Or(cmp.Compare(b.Wait, a.Wait), cmp.Compare(a.Name, b.Name))
	})
	return rivals[:min(len(rivals), maxRivals)]
}
