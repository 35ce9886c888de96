// Package signals measures what the control law needs to know about a process.
package signals

import (
	"errors"
	"io/fs"
	"log/slog"
	"runtime"
	"time"

	"github.com/hotline-go/hotline/internal/procfs"
	"github.com/hotline-go/hotline/internal/tune/control"
	"github.com/hotline-go/hotline/topology"
)

const (
	// The kernel announces no change of quota or cpuset, and the limits cost more
	// to read than all the rest.
	limitsPause = time.Second
	// /proc/stat grows with the machine, so a large one reads it less often.
	loadPausePerCPU = 3 * time.Millisecond
)

// A Reader measures a process from one call of Read to the next. A signal that
// it cannot read is left out, and logged the first time.
type Reader struct {
	root    fs.FS
	proc    procfs.FS
	pid     int
	log     *slog.Logger
	dropped map[string]bool

	limits   topology.Limits
	cpus     []int           // limits.CPUs
	group    topology.Cgroup // the one with the tightest quota, if any
	limitsAt time.Time

	usage, groupUsage, idle rate
	throttling              procfs.Throttling
	hasThrottling           bool
	load                    float64

	cpuTime   func() (time.Duration, error)
	scheduler *scheduler // nil for another process
}

// Self returns a Reader of the calling process. root is the machine's root directory.
func Self(root fs.FS, log *slog.Logger) *Reader {
	r := newReader(root, 0, log)
	r.cpuTime, r.scheduler = ownCPUTime, newScheduler()
	return r
}

// Of returns a Reader of another process. It cannot see into that one's
// scheduler, so Procs stays 0, and Delay, LockWait and Wakeups are missing.
func Of(root fs.FS, pid int, log *slog.Logger) *Reader {
	r := newReader(root, pid, log)
	r.cpuTime = func() (time.Duration, error) {
		p, err := r.proc.Process(pid)
		return p.User + p.System, err
	}
	return r
}

func newReader(root fs.FS, pid int, log *slog.Logger) *Reader {
	proc, _ := fs.Sub(root, "proc") // fails only for an invalid name
	return &Reader{root: root, proc: procfs.New(proc), pid: pid, log: log, dropped: map[string]bool{}, load: control.Missing}
}

// Read returns the signals since the last call, with bounds from 1 to what the
// machine allows. Elapsed, Work and RunQueue are left to the caller. Rates are
// missing from the first call.
func (r *Reader) Read() control.Signals {
	now := time.Now()
	if now.Sub(r.limitsAt) >= limitsPause {
		r.readLimits(now)
	}
	s := control.NoSignals()
	s.Min, s.Max, s.CPUs, s.Quota = 1, r.limits.Parallelism(), len(r.cpus), r.limits.Quota
	if s.CPUs == 0 {
		s.Max, s.CPUs = runtime.NumCPU(), runtime.NumCPU()
	}
	if used, err := r.cpuTime(); r.have("CPU use", err) {
		s.Usage = r.usage.next(now, used)
	}
	if s.Quota > 0 {
		s.Throttled = r.readThrottling()
		if used, err := groupCPUTime(r.root, r.group); r.have("cgroup CPU use", err) {
			s.GroupUsage = r.groupUsage.next(now, used)
		}
	}
	if now.Sub(r.idle.at) >= time.Duration(s.CPUs)*loadPausePerCPU {
		r.load = r.readLoad(now)
	}
	s.Load = r.load
	if r.scheduler != nil {
		r.scheduler.read(now, &s)
	}
	return s
}

// have reports whether a signal was read.
func (r *Reader) have(signal string, err error) bool {
	if err != nil && !r.dropped[signal] {
		r.dropped[signal] = true
		r.log.Warn("signal dropped", "signal", signal, "error", err)
	}
	return err == nil
}

// readLimits keeps the old limits if it cannot read new ones.
func (r *Reader) readLimits(now time.Time) {
	r.limitsAt = now
	limits, err := topology.ReadLimits(r.root, r.pid)
	if !r.have("quota and cpuset", err) {
		return
	}
	if len(limits.Cgroups) == 0 {
		r.have("quota", errors.New("the process's cgroup is not mounted here"))
	}
	if limits.CPUs != r.limits.CPUs {
		r.cpus, r.idle = nil, rate{}
		for cpu := range limits.CPUs.All() {
			r.cpus = append(r.cpus, cpu)
		}
	}
	r.limits = limits
	var tightest topology.Cgroup
	for _, g := range limits.Cgroups {
		if g.Quota > 0 && g.CPUs() == limits.Quota {
			tightest = g
			break
		}
	}
	if tightest.Dir != r.group.Dir {
		r.groupUsage, r.hasThrottling = rate{}, false
	}
	r.group = tightest
}

func (r *Reader) readThrottling() float64 {
	total, err := procfs.ReadThrottling(r.root, r.group)
	step, known := total.Since(r.throttling), r.hasThrottling
	r.throttling, r.hasThrottling = total, r.have("throttling", err)
	if !known || !r.hasThrottling {
		return control.Missing
	}
	return min(float64(step.Throttled)/float64(max(step.Periods, 1)), 1)
}

func (r *Reader) readLoad(now time.Time) float64 {
	m, err := r.proc.MachineOn(r.cpus)
	if err == nil && m.Busy+m.Idle == 0 { // as in some sandboxes
		err = errors.New("/proc/stat counts no time on the process's CPUs")
	}
	if !r.have("system load", err) {
		return control.Missing
	}
	// The kernel times idleness, but only samples busyness at its ticks.
	idle := r.idle.next(now, m.Idle)
	if idle < 0 {
		return control.Missing
	}
	return max(float64(m.CPUs)-idle, 0)
}

// A rate turns a growing total of time into seconds a second.
type rate struct {
	at    time.Time
	total time.Duration
}

func (r *rate) next(now time.Time, total time.Duration) float64 {
	last := *r
	*r = rate{now, total}
	if last.at.IsZero() || !now.After(last.at) || total < last.total {
		return control.Missing
	}
	return float64(total-last.total) / float64(now.Sub(last.at))
}
