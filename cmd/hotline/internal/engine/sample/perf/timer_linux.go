package perf

import (
	"errors"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

const (
	// timerRing is half of what an ordinary user may map for each CPU. Bursts
	// use the rest.
	timerRing  = 256 << 10
	timerStack = 384
	// skew stretches the last CPU's period against the first's, so that their
	// samples drift past each other and sometimes coincide.
	skew = 0.037
)

// A Timer samples a process's threads whenever they have run for a period.
type Timer struct {
	events
	batch batch
	// userOnly is set where this user may not sample time in the kernel.
	userOnly bool
	release  chan struct{} // frees the thread that launched the process
}

// openCPUs opens one inherited event a CPU on a thread. The first thread gets
// the rings, and later ones write to those.
func (t *Timer) openCPUs(thread int, cpus []int, period time.Duration, bits uint64) error {
	for i, cpu := range cpus {
		attr := newAttr(t.batch.arch, unix.PERF_TYPE_SOFTWARE, timerStack)
		attr.Config = unix.PERF_COUNT_SW_CPU_CLOCK
		attr.Sample = uint64(float64(period) * (1 + skew*float64(i)/float64(max(1, len(cpus)-1))))
		attr.Bits |= unix.PerfBitInherit | bits
		if bits&unix.PerfBitEnableOnExec == 0 {
			// Enabled from the start, so that a thread born now inherits that.
			attr.Bits &^= unix.PerfBitDisabled
		}
		if !t.userOnly {
			attr.Bits &^= unix.PerfBitExcludeKernel
		}
		fd, err := t.open(attr, thread, cpu, -1)
		if errors.Is(err, unix.EACCES) && len(t.fds) == 0 && !t.userOnly {
			t.userOnly = true
			return t.openCPUs(thread, cpus, period, bits)
		}
		switch {
		case err != nil:
		case len(t.rings) <= i:
			err = t.mapRing(fd, timerRing)
		default:
			err = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, t.fds[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Launch samples a process from its first instruction. It calls start, which
// must start the process, only if sampling is possible.
func Launch(arch *isa.Arch, cpus []int, period time.Duration, start func() (pid int, err error)) (*Timer, error) {
	t := &Timer{batch: batch{arch: arch}, release: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The child inherits this thread's events, and its exec enables them. No
		// other child may be started from the thread until they are closed.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := t.openCPUs(0, cpus, period, unix.PerfBitEnableOnExec)
		if err == nil {
			t.batch.pid, err = start()
		}
		started <- err
		<-t.release
	}()
	if err := <-started; err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Attach samples a running process: the given threads, and those they create.
func Attach(arch *isa.Arch, cpus []int, period time.Duration, pid int, threads []int) (*Timer, error) {
	t := &Timer{batch: batch{arch: arch, pid: pid}}
	for _, thread := range threads {
		err := t.openCPUs(thread, cpus, period, 0)
		if ended := errors.Is(err, unix.ESRCH) && len(t.rings) == len(cpus); err != nil && !ended {
			t.Close()
			return nil, err
		}
	}
	return t, nil
}

// Drain returns the snapshots since the last call, in order of time. They are
// valid until the next.
func (t *Timer) Drain() []isa.Snapshot { return t.read(&t.batch) }

// SeesKernel reports whether time in the kernel is sampled.
func (t *Timer) SeesKernel() bool { return !t.userOnly }

// Lost returns how many snapshots found their ring full.
func (t *Timer) Lost() int64 { return t.batch.lost }

// Close stops the sampling.
func (t *Timer) Close() {
	t.close()
	if t.release != nil {
		close(t.release)
	}
}
