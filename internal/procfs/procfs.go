// Package procfs reads what Linux's /proc says about a process's use of the
// CPUs: its threads, their time running and waiting to run, their context
// switches, and the time that the hypervisor stole from the machine. It also
// reads how much a CPU quota has held a control group back.
//
// All counters are cumulative. Take two snapshots and subtract them with
// [Process.Since] or [Machine.Since].
package procfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// An FS reads a file system laid out like /proc.
type FS struct{ fsys fs.FS }

// New returns an FS whose root, fsys, stands for /proc.
func New(fsys fs.FS) FS { return FS{fsys} }

// Host returns this machine's /proc.
func Host() (FS, error) {
	if runtime.GOOS != "linux" {
		return FS{}, fmt.Errorf("/proc needs Linux: %w", errors.ErrUnsupported)
	}
	return New(os.DirFS("/proc")), nil
}

// Usage is what one or more threads had of the kernel's scheduler.
type Usage struct {
	Run         time.Duration // on a CPU
	Wait        time.Duration // runnable, in the kernel's run queue
	Timeslices  int64
	Voluntary   int64 // context switches to sleep
	Involuntary int64 // context switches forced by the kernel
}

// A Thread is a snapshot of one thread.
type Thread struct {
	TID  int
	CPUs []int // allowed CPUs, ascending
	Usage
}

// A Process is a snapshot of a process and its live threads.
type Process struct {
	PID     int
	Name    string // the kernel's short name for it
	Started int64  // in clock ticks after boot; tells a reused PID apart
	// User and System include threads that have ended. They move in steps of 10 ms.
	User, System time.Duration
	CPUs         []int    // CPUs that any thread may use, ascending
	Threads      []Thread // by ascending TID
	// Schedstat is false if the kernel keeps no schedstat files, which leaves
	// Run, Wait and Timeslices zero.
	Schedstat bool
}

// Threads lists the IDs of a process's threads in ascending order. If there is
// no such process, the error matches [fs.ErrNotExist].
func (p FS) Threads(pid int) ([]int, error) {
	entries, err := fs.ReadDir(p.fsys, fmt.Sprintf("%d/task", pid))
	if err != nil {
		return nil, processError(pid, err)
	}
	var tids []int
	for _, e := range entries {
		if tid, err := strconv.Atoi(e.Name()); err == nil {
			tids = append(tids, tid)
		}
	}
	slices.Sort(tids)
	return tids, nil
}

// Process takes a snapshot of a process, leaving out threads that end
// meanwhile. If there is no such process, the error matches [fs.ErrNotExist].
func (p FS) Process(pid int) (Process, error) {
	proc := Process{PID: pid}
	if err := p.read(fmt.Sprintf("%d/stat", pid), proc.parseStat); err != nil {
		return Process{}, processError(pid, err)
	}
	tids, err := p.Threads(pid)
	if err != nil {
		return Process{}, err
	}
	for _, tid := range tids {
		t, dir := Thread{TID: tid}, fmt.Sprintf("%d/task/%d/", pid, tid)
		// schedstat comes first: if it is missing because the thread has
		// ended, and not because the kernel has none, status is missing too.
		err := p.read(dir+"schedstat", t.parseSchedstat)
		proc.Schedstat = proc.Schedstat || err == nil
		if err == nil || gone(err) {
			err = p.read(dir+"status", t.parseStatus)
		}
		if gone(err) {
			continue
		}
		if err != nil {
			return Process{}, processError(pid, err)
		}
		proc.Threads = append(proc.Threads, t)
		proc.CPUs = append(proc.CPUs, t.CPUs...)
		slices.Sort(proc.CPUs)
		proc.CPUs = slices.Compact(proc.CPUs)
	}
	return proc, nil
}

// Since sums what the process's threads have used since an earlier snapshot.
// A new thread counts in full; one that has ended takes its last usage with it.
func (p Process) Since(earlier Process) Usage {
	before := make(map[int]Usage, len(earlier.Threads))
	for _, t := range earlier.Threads {
		before[t.TID] = t.Usage
	}
	var sum Usage
	for _, t := range p.Threads {
		b := before[t.TID]
		if t.Run < b.Run || t.Voluntary < b.Voluntary { // the TID was reused
			b = Usage{}
		}
		sum.Run += t.Run - b.Run
		sum.Wait += t.Wait - b.Wait
		sum.Timeslices += t.Timeslices - b.Timeslices
		sum.Voluntary += t.Voluntary - b.Voluntary
		sum.Involuntary += t.Involuntary - b.Involuntary
	}
	return sum
}

// Machine is the time of all the machine's CPUs together, in steps of 10 ms.
type Machine struct {
	CPUs  int           // online
	Busy  time.Duration // user, system and interrupt time
	Idle  time.Duration // I/O wait included
	Steal time.Duration // runnable, but the hypervisor ran something else
	// Interrupts is the part of Busy in hard and soft interrupts.
	Interrupts time.Duration
}

// Machine takes a snapshot of the machine's CPU time.
func (p FS) Machine() (Machine, error) {
	var m Machine
	if err := p.read("stat", m.parseStat); err != nil {
		return Machine{}, err
	}
	return m, nil
}

// Since returns the time spent since an earlier snapshot.
func (m Machine) Since(earlier Machine) Machine {
	// The kernel's I/O wait and steal counters can step backwards.
	return Machine{
		CPUs:       m.CPUs,
		Busy:       max(m.Busy-earlier.Busy, 0),
		Idle:       max(m.Idle-earlier.Idle, 0),
		Steal:      max(m.Steal-earlier.Steal, 0),
		Interrupts: max(m.Interrupts-earlier.Interrupts, 0),
	}
}

func (p FS) read(name string, parse func(string) error) error {
	data, err := fs.ReadFile(p.fsys, name)
	if err == nil {
		err = parse(string(data))
	}
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	if err != nil {
		return fmt.Errorf("/proc/%s: %w", name, err)
	}
	return nil
}

// gone reports whether err says that a task has ended, before or during a read.
func gone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH)
}

func processError(pid int, err error) error {
	if gone(err) {
		err = fs.ErrNotExist
	}
	return fmt.Errorf("process %d: %w", pid, err)
}
