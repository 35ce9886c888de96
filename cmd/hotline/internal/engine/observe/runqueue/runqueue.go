// Package runqueue observes how long a process's threads wait for a CPU, and
// who has the CPU meanwhile.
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
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/runqueue/bpf"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/procfs"
)

const maxRivals = 5

type observer struct {
	pace     observe.Pace
	proc     procfs.FS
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
	target  procfs.Process
	self    procfs.Process
	machine procfs.Machine // the CPUs that the target could use at first
	waits   bpf.Waits
}

// NewObserver returns an observer that reads /proc alone.
func NewObserver(pace observe.Pace) observe.Observer { return newObserver(pace) }

// NewTracingObserver returns an observer that also names the other processes,
// and uses eBPF if it may. Loading that takes a moment of CPU time, so call it
// before the target starts.
func NewTracingObserver(pace observe.Pace) observe.Observer {
	o := newObserver(pace)
	o.tracer, o.traceErr = bpf.Load()
	o.census = make(chan map[int]procfs.Process, 1)
	return o
}

func newObserver(pace observe.Pace) *observer {
	proc, err := procfs.Host()
	return &observer{pace: pace, proc: proc, err: err}
}

func (o *observer) Start(pid int) {
	if o.tracer != nil {
		if err := o.tracer.Watch(pid); err != nil {
			o.dropTracer(err)
		}
	}
	if o.census != nil && o.err == nil {
		go func() { o.census <- o.proc.Census() }()
	}
	o.stop = o.pace.Poll(func() bool {
		if o.err == nil {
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
	if r.target, err = o.proc.Process(pid); err != nil {
		return err
	}
	if o.tracer != nil {
		if r.waits, err = o.tracer.Read(); err != nil {
			o.dropTracer(err)
		}
	}
	first := cmp.Or(o.first, r)
	switch {
	case !r.target.Schedstat:
		return errors.New("this kernel keeps no schedstat files (CONFIG_SCHED_INFO)")
	case r.target.Started != first.target.Started:
		return errors.New("the process has ended")
	}
	if r.self, err = o.proc.Process(os.Getpid()); err != nil {
		return err
	}
	if r.machine, err = o.proc.MachineOn(first.target.CPUs); err != nil {
		return err
	}
	if o.last != nil {
		o.step(o.last, r)
	}
	o.first, o.last = first, r
	return nil
}

// step adds what /proc shows of the time between two readings.
func (o *observer) step(from, to *reading) {
	used := to.target.Since(from.target)
	o.usage.Run += used.Run
	o.usage.Wait += used.Wait
	o.usage.Timeslices += used.Timeslices
	own := to.self.Since(from.self).Run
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
	o.stop()
	if o.tracer != nil {
		defer o.tracer.Close()
	}
	if o.first == nil {
		run.AddBlindSpot(fmt.Sprintf("waiting for a CPU could not be measured: %v", o.err))
		return
	}
	machine := o.last.machine.Since(o.first.machine)
	wall := o.last.at.Sub(o.first.at)
	// The kernel measures idle time exactly, but only samples busy time at its ticks.
	busy := wall*time.Duration(machine.CPUs) - machine.Idle - machine.Steal
	// Where hotline may use more CPUs than the target, only a part of its time was on these.
	own := o.own * time.Duration(machine.CPUs) / time.Duration(max(1, machine.CPUs, len(o.last.self.CPUs)))
	q := &evidence.RunQueue{
		PID: o.first.target.PID, Wall: wall, CPUs: machine.CPUs,
		Run: o.usage.Run, Wait: o.usage.Wait, Timeslices: o.usage.Timeslices,
		Own: min(o.own, o.usage.Wait), Others: max(0, busy-o.usage.Run-own), Steal: machine.Steal,
		Histogram: o.histogram[:],
	}
	if o.tracer != nil {
		o.addTraced(q)
	} else if o.traceErr != nil {
		q.Untraced = o.traceErr.Error()
	}
	// A second census is worth its cost only if the target waited and others ran.
	if o.census != nil && min(q.Wait, q.Others) > q.Run/20 {
		q.Neighbours = neighbours(o.proc, <-o.census, o.first.target)
	}
	run.RunQueue = q
}

func (o *observer) addTraced(q *evidence.RunQueue) {
	from, to := o.first.waits, o.last.waits
	q.Traced, q.Own = to.Total-from.Total, to.Own-from.Own
	for i := range q.Histogram {
		q.Histogram[i] = int64(to.Histogram[i] - from.Histogram[i])
	}
	q.Rivals = mergeRivals(to.Rivals, func(pid int) string {
		p, _ := o.proc.Process(pid)
		return p.Name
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
