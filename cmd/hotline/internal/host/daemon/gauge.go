package daemon

import (
	"fmt"
	"io/fs"
	"math"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/runqueue/bpf"
	"github.com/hotline-go/hotline/internal/procfs"
	"github.com/hotline-go/hotline/internal/tune/control"
	"github.com/hotline-go/hotline/internal/tune/signals"
)

// A gauge measures a process as the kernel sees it, which the process cannot
// misreport.
type gauge struct {
	proc   procfs.FS
	pid    int
	tracer *bpf.Tracer // nil without eBPF

	at        time.Time
	last      procfs.Process
	histogram [bpf.Buckets]uint64
}

// A reading covers the time since the one before.
type reading struct {
	demand   float64       // threads running or ready to, on average
	runQueue time.Duration // a thread's wait for a CPU: the P95 with eBPF, or else the mean
}

// read returns a reading with a missing runQueue, and no demand, the first time.
func (g *gauge) read() (reading, error) {
	p, err := g.proc.Process(g.pid)
	if err != nil {
		return reading{}, err
	}
	now, then, last := time.Now(), g.at, g.last
	g.at, g.last = now, p
	r := reading{runQueue: control.Missing}
	if then.IsZero() {
		return r, nil
	}
	if p.Started != last.Started { // the PID has been reused
		return reading{}, fmt.Errorf("process %d: %w", g.pid, fs.ErrNotExist)
	}
	used := p.Since(last)
	if p.Schedstat {
		r.runQueue = used.Wait / time.Duration(max(used.Timeslices, 1))
	} else {
		used.Run = p.User + p.System - last.User - last.System
	}
	r.demand = (used.Run + used.Wait).Seconds() / now.Sub(then).Seconds()

	if g.tracer != nil {
		if waits, err := g.tracer.Read(); err == nil {
			bucket, n := signals.P95(g.histogram[:], waits.Histogram[:])
			g.histogram, r.runQueue = waits.Histogram, 0
			if n > 0 {
				r.runQueue = time.Duration(math.Exp2(float64(bucket) + 0.5))
			}
		}
	}
	return r, nil
}

func (g *gauge) close() {
	if g.tracer != nil {
		g.tracer.Close()
	}
}

// trace starts to time a process's waits with eBPF. It takes a moment of CPU time.
func trace(pid int) (*bpf.Tracer, error) {
	t, err := bpf.Load()
	if err != nil {
		return nil, err
	}
	if err := t.Watch(pid); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}
