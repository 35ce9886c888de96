package ptrace

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/goruntime"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

const (
	// A thread that has slept through sleepy ticks is looked at only every
	// sleepy ticks, and the list of threads is renewed as often.
	sleepy = 8
	// mostStopped bounds the threads that one tick stops. They are read one by one, so
	// each would otherwise wait longer the more CPUs there are.
	mostStopped = 4
	// maxPending bounds the snapshots that wait for Drain.
	maxPending = 1 << 14
)

// A Timer samples a process's running threads. The process's parent must not
// wait for it meanwhile, or it would be told of the stops.
type Timer struct {
	arch    *isa.Arch
	pid     int
	memory  *goruntime.Memory
	active  func() []int
	threads map[int]*thread

	stop atomic.Bool
	done chan struct{}

	mu      sync.Mutex
	pending []isa.Snapshot
	lost    int64
}

type thread struct {
	stat int // its open /proc stat file
	idle int // ticks since it was last seen running
}

// Attach starts to sample the threads that active lists, or says why it is not permitted.
func Attach(arch *isa.Arch, period time.Duration, pid int, memory *goruntime.Memory, active func() []int) (*Timer, error) {
	t := &Timer{arch: arch, pid: pid, memory: memory, active: active, threads: map[int]*thread{}, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// A tracer is a thread. This one ends with the goroutine, and the kernel
		// then releases anything that it still traces.
		runtime.LockOSThread()
		defer close(t.done)
		_, err := t.capture(map[int]int{pid: 0})
		if started <- err; err == nil {
			t.loop(period)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return t, nil
}

func (t *Timer) loop(period time.Duration) {
	last := now()
	for tick := 0; !t.stop.Load(); tick++ {
		// An uneven pause cannot fall in step with the target's own timers.
		pause := unix.NsecToTimespec(int64(period*3/4 + rand.N(period/2)))
		_ = unix.Nanosleep(&pause, nil) // a signal only brings the tick forward
		if tick%sleepy == 0 {
			t.listThreads()
		}
		at := now()
		running := t.running(tick%sleepy == 0)
		chosen := choose(running, mostStopped)
		snapshots, _ := t.capture(chosen) // a thread may end at any time
		for i := range snapshots {
			snapshots[i].Time, snapshots[i].Period = at, min(at-last, 2*period)*time.Duration(len(running))/time.Duration(len(chosen))
		}
		last = at

		t.mu.Lock()
		if len(t.pending) < maxPending {
			t.pending = append(t.pending, snapshots...)
		} else {
			t.lost += int64(len(snapshots))
		}
		t.mu.Unlock()
	}
	for _, th := range t.threads {
		unix.Close(th.stat)
	}
}

// choose returns up to n of the threads, at random.
func choose(cpus map[int]int, n int) map[int]int {
	ids, chosen := slices.Collect(maps.Keys(cpus)), map[int]int{}
	for _, i := range rand.Perm(len(ids))[:min(n, len(ids))] {
		chosen[ids[i]] = cpus[ids[i]]
	}
	return chosen
}

func now() time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // cannot fail for this clock
	return time.Duration(ts.Nano())
}

func (t *Timer) listThreads() {
	for _, id := range t.active() {
		if t.threads[id] != nil {
			continue
		}
		if fd, err := unix.Open(fmt.Sprintf("/proc/%d/task/%d/stat", t.pid, id), unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			t.threads[id] = &thread{stat: fd}
		}
	}
}

// running returns the CPU of each running thread. Interrupting the others would
// cut their system calls short, and tell nothing.
func (t *Timer) running(all bool) map[int]int {
	const processorField = 36 // counting from the state, which follows the name
	cpus := map[int]int{}
	var buf [1024]byte
	for id, th := range t.threads {
		if th.idle++; th.idle > sleepy && !all {
			continue
		}
		n, err := unix.Pread(th.stat, buf[:], 0)
		if err != nil {
			unix.Close(th.stat)
			delete(t.threads, id)
			continue
		}
		stat := buf[bytes.LastIndexByte(buf[:n], ')')+1 : n]
		if !bytes.HasPrefix(stat, []byte(" R")) {
			continue
		}
		if fields := bytes.Fields(stat); len(fields) > processorField {
			cpus[id], _ = strconv.Atoi(string(fields[processorField]))
			th.idle = 0
		}
	}
	return cpus
}

// Drain returns the snapshots since the last call, in order of time.
func (t *Timer) Drain() []isa.Snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	snapshots := t.pending
	t.pending = nil
	return snapshots
}

// SeesKernel reports false: a thread that is caught in the kernel is seen only
// when it comes out.
func (*Timer) SeesKernel() bool { return false }

// Lost returns how many snapshots were dropped because Drain came too late.
func (t *Timer) Lost() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.lost
}

// Close stops the sampling, and returns when no thread is traced.
func (t *Timer) Close() {
	t.stop.Store(true)
	<-t.done
}
