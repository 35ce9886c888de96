package perf

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

const (
	burstRing  = 64 << 10
	burstStack = 128

	// From linux/hw_breakpoint.h.
	breakOnUse     = 3
	breakOnExecute = 4
	breakLength    = 8
)

// A Burst is a brief watch of a process by hardware breakpoints.
type Burst struct {
	Threads []int
	Points  []isa.Breakpoint
	// Limit is the number of hits of one point by one thread after which the
	// kernel disarms it. A hit costs the thread some microseconds, and this
	// bounds their sum even if hotline is stopped before it can end the burst.
	Limit    int
	Duration time.Duration
}

// A Watcher runs bursts on one process.
type Watcher struct{ batch batch }

// NewWatcher returns a Watcher for a process.
func NewWatcher(arch *isa.Arch, pid int) *Watcher { return &Watcher{batch{arch: arch, pid: pid}} }

// Run returns a burst's hits in order of time, which are valid until the next, and
// leaves in b the threads that it could watch.
// The breakpoints send the process no signal, and vanish with hotline.
func (w *Watcher) Run(b *Burst) ([]isa.Snapshot, error) {
	var e events
	defer e.close()
	var groups, watched []int
	for _, thread := range b.Threads {
		group, err := w.arm(&e, thread, b)
		if err == nil {
			groups, watched = append(groups, group), append(watched, thread)
		} else if tooMany := errors.Is(err, ErrLockedMemory) && len(groups) > 1; tooMany {
			break
		} else if !errors.Is(err, unix.ESRCH) {
			return nil, err
		}
	}
	b.Threads = watched
	for _, group := range groups {
		if err := unix.IoctlSetInt(group, unix.PERF_EVENT_IOC_ENABLE, 0); err != nil {
			return nil, err
		}
	}
	// Leave the CPU at once, without Go's scheduler spinning on it first: one of
	// the watched threads may be waiting for it. A signal only shortens the burst.
	pause := unix.NsecToTimespec(int64(b.Duration))
	_ = unix.Nanosleep(&pause, nil)
	for _, group := range groups {
		if err := unix.IoctlSetInt(group, unix.PERF_EVENT_IOC_DISABLE, 0); err != nil {
			return nil, err
		}
	}
	w.batch.reset()
	e.drain(&w.batch)
	return w.batch.finish(), nil
}

// arm sets a thread's breakpoints in a group that is switched off, so that one
// call can start them all. A hit limit rules out inheritance.
func (w *Watcher) arm(e *events, thread int, b *Burst) (group int, err error) {
	leader := newAttr(w.batch.arch, unix.PERF_TYPE_SOFTWARE, burstStack)
	leader.Config = unix.PERF_COUNT_SW_DUMMY
	if group, err = e.open(leader, thread, -1, -1); err != nil {
		return -1, err
	}
	if err := e.mapRing(group, burstRing, leastRing); err != nil {
		return -1, err
	}
	for _, p := range b.Points {
		attr := newAttr(w.batch.arch, unix.PERF_TYPE_BREAKPOINT, burstStack)
		attr.Sample, attr.Bp_type, attr.Ext1, attr.Ext2 = 1, breakOnUse, p.Addr, breakLength
		if p.Execute {
			attr.Bp_type = breakOnExecute
		}
		fd, err := e.open(attr, thread, -1, group)
		if err == nil {
			err = errors.Join(
				unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, group),
				unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_REFRESH, b.Limit))
		}
		if err != nil {
			return -1, err
		}
	}
	return group, nil
}
