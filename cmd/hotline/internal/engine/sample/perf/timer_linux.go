package perf

import (
	"errors"
	"math/bits"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

const (
	// mostRing is half of what an ordinary user may map for each CPU. Bursts use the rest.
	mostRing, leastRing = 256 << 10, 8 << 10
	timerStack          = 384
	sampleSize          = 800 // bytes, with a stack of usual depth
	// skew is the most by which one timer's period is longer than another's, so that
	// their samples drift past each other and sometimes coincide.
	skew = 0.037
	// mostInherited is the most events, one for each thread and CPU, that an attach opens.
	mostInherited = 128
)

// A Config says how to sample.
type Config struct {
	Arch   *isa.Arch
	CPUs   []int // online, and allowed to the process
	Period time.Duration
	// Rest is the longest time between two calls of [Timer.Drain].
	Rest time.Duration
}

// ringSize returns the size that holds what one CPU can yield in a rest.
func (c *Config) ringSize() int {
	need := uint(sampleSize * c.Rest / c.Period)
	return min(max(1<<bits.Len(need), leastRing), mostRing)
}

// A Timer samples a process's threads whenever they have run for a period.
//
// The kernel passes an event on to new threads only if it is bound to one CPU. That
// suits a launch, and a process with few threads and CPUs. Of a larger one the timer
// samples the threads that it is told to [Timer.Follow], with one event each.
type Timer struct {
	Config
	inherited events
	followers followers
	batch     batch
	// userOnly is set where this user may not sample time in the kernel.
	userOnly bool
	release  chan struct{} // frees the thread that launched the process
}

// openClock opens a timer whose period is stretched by a part of the skew.
func (t *Timer) openClock(e *events, thread, cpu int, part float64, bits uint64) (int, error) {
	attr := newAttr(t.Arch, unix.PERF_TYPE_SOFTWARE, timerStack)
	attr.Config, attr.Sample = unix.PERF_COUNT_SW_CPU_CLOCK, uint64(float64(t.Period)*(1+skew*part))
	if attr.Bits |= bits; bits&unix.PerfBitEnableOnExec == 0 {
		// Enabled from the start, so that a thread born now inherits that.
		attr.Bits &^= unix.PerfBitDisabled
	}
	if !t.userOnly {
		attr.Bits &^= unix.PerfBitExcludeKernel
	}
	fd, err := e.open(attr, thread, cpu, -1)
	if errors.Is(err, unix.EACCES) && !t.userOnly {
		t.userOnly = true
		return t.openClock(e, thread, cpu, part, bits)
	}
	return fd, err
}

// inherit opens one inherited event a CPU on each thread. Where locked memory is
// short it starts again with smaller rings, so that every CPU has one.
func (t *Timer) inherit(threads []int, bits uint64) error {
	if len(t.CPUs) == 0 {
		return errors.New("the CPUs that the process may use cannot be read from /proc and /sys")
	}
	for size := t.ringSize(); ; size /= 2 {
		var err error
		for _, thread := range threads {
			err = t.openCPUs(thread, size, unix.PerfBitInherit|bits)
			if errors.Is(err, unix.ESRCH) && len(t.inherited.rings) == len(t.CPUs) {
				err = nil // the thread has ended
			} else if err != nil {
				t.inherited.close()
				break
			}
		}
		if !errors.Is(err, ErrLockedMemory) {
			return err
		} else if size <= leastRing {
			return lacksMemory(len(t.CPUs))
		}
	}
}

// openCPUs opens a thread's events. The first thread gets the rings, and later ones
// write to those.
func (t *Timer) openCPUs(thread, size int, bits uint64) error {
	e := &t.inherited
	for i, cpu := range t.CPUs {
		fd, err := t.openClock(e, thread, cpu, float64(i)/float64(max(1, len(t.CPUs)-1)), bits)
		switch {
		case err != nil:
		case len(e.rings) <= i:
			err = e.mapRing(fd, size, size)
		default:
			err = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, e.fds[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Launch samples a process from its first instruction. It calls start, which
// must start the process, only if sampling is possible.
func Launch(c Config, start func() (pid int, err error)) (*Timer, error) {
	t := &Timer{Config: c, batch: batch{arch: c.Arch}, release: make(chan struct{})}
	if len(c.CPUs) > spareDescriptors() {
		return nil, lacksDescriptors(len(c.CPUs))
	}
	started := make(chan error)
	go func() {
		// The child inherits this thread's events, and its exec enables them. No
		// other child may be started from the thread until they are closed.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := t.inherit([]int{0}, unix.PerfBitEnableOnExec)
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

// Attach samples a running process that has count threads. The active ones are
// given, the busiest first.
func Attach(c Config, pid int, active []int, count int) (*Timer, error) {
	t := &Timer{Config: c, batch: batch{arch: c.Arch, pid: pid}}
	if len(active) == count && count*len(c.CPUs) <= min(mostInherited, spareDescriptors()) {
		if err := t.inherit(active, 0); err != nil {
			return nil, err
		}
		return t, nil
	}
	t.followers = newFollowers(len(c.CPUs))
	if t.Follow(active); len(t.followers.byThread) == 0 && t.followers.err != nil {
		return nil, t.followers.err
	}
	return t, nil
}

// Drain returns the snapshots since the last call, in order of time. They are
// valid until the next.
func (t *Timer) Drain() []isa.Snapshot {
	t.batch.reset()
	t.inherited.drain(&t.batch)
	for _, e := range t.followers.byThread {
		e.drain(&t.batch)
	}
	return t.batch.finish()
}

// SeesKernel reports whether time in the kernel is sampled.
func (t *Timer) SeesKernel() bool { return !t.userOnly }

// Lost returns how many snapshots found their ring full.
func (t *Timer) Lost() int64 { return t.batch.lost }

// Close stops the sampling.
func (t *Timer) Close() {
	t.inherited.close()
	t.Follow(nil)
	if t.release != nil {
		close(t.release)
	}
}
