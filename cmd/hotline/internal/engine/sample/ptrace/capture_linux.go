package ptrace

import (
	"debug/elf"
	"errors"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// childInfo is siginfo_t as waitid fills it in on 64-bit Linux.
type childInfo struct {
	_, _, code, _ int32
	pid           int32
	_             uint32
	status        int32
	_             [100]byte
}

const codeTrapped = 4 // CLD_TRAPPED

// capture interrupts the given threads, which map to their CPUs, and lets each
// go as soon as it has been read. The error is that of the last one refused.
func (t *Timer) capture(cpus map[int]int) (snapshots []isa.Snapshot, err error) {
	var seized []int
	for id := range cpus {
		if e := unix.PtraceSeize(id); e != nil {
			err = os.NewSyscallError("ptrace", e)
			continue
		}
		seized = append(seized, id)
	}
	for _, id := range seized {
		_ = unix.PtraceInterrupt(id) // if it has just ended, the wait says so
	}
	for len(seized) > 0 {
		info, ok := t.await(seized)
		if !ok {
			break
		}
		id := int(info.pid)
		seized = slices.DeleteFunc(seized, func(other int) bool { return other == id })
		if info.code != codeTrapped {
			t.releaseEnded(id)
			continue
		}
		if s, ok := t.read(id); ok {
			s.CPU = cpus[id]
			snapshots = append(snapshots, s)
		}
		// A signal may have stopped the thread first, and must still be delivered.
		var signal uintptr
		if event := info.status >> 8; event == 0 {
			signal = uintptr(info.status)
		}
		if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(id), 0, signal, 0, 0); errno != 0 {
			seized = append(seized, id) // it was killed while stopped, and is still ours to release
		}
	}
	return snapshots, err
}

// await waits, without reaping, until one of the threads stops or ends.
func (t *Timer) await(seized []int) (childInfo, bool) {
	const options = unix.WSTOPPED | unix.WEXITED | unix.WNOWAIT
	info, err := waitid(unix.P_ALL, 0, options)
	if err == nil && !slices.Contains(seized, int(info.pid)) {
		// This thread once started some other child. The main thread comes last,
		// because its end is reported only after that of all the others.
		i := max(0, slices.IndexFunc(seized, func(id int) bool { return id != t.pid }))
		info, err = waitid(unix.P_PID, seized[i], options)
	}
	return info, err == nil
}

// releaseEnded reaps a traced thread. The main thread's exit status is left for
// its parent, which gets it when the tracer ends at the latest.
func (t *Timer) releaseEnded(id int) {
	if id == t.pid {
		t.stop.Store(true)
		return
	}
	_, _ = waitid(unix.P_PID, id, unix.WEXITED) // nothing more can be done for it
}

func waitid(kind, id, options int) (info childInfo, err error) {
	for {
		err = unix.Waitid(kind, id, (*unix.Siginfo)(unsafe.Pointer(&info)), options|unix.WALL|unix.WNOTHREAD, nil)
		if !errors.Is(err, unix.EINTR) {
			return info, err
		}
	}
}

// read takes a snapshot of a stopped thread.
func (t *Timer) read(id int) (isa.Snapshot, bool) {
	var words [64]uint64
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(&words))}
	vector.SetLen(int(unsafe.Sizeof(words)))
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETREGSET, uintptr(id),
		uintptr(elf.NT_PRSTATUS), uintptr(unsafe.Pointer(&vector)), 0, 0)
	if errno != 0 {
		return isa.Snapshot{}, false
	}
	s := isa.Snapshot{Thread: id, PC: words[t.arch.PtracePC]}
	for i, r := range t.arch.PtraceRegs {
		if r != isa.None {
			s.Regs[r] = words[i]
		}
	}
	s.Stack, s.Returns = t.memory.Walk(s.Regs[t.arch.SP], s.Regs[t.arch.FP])
	return s, true
}
