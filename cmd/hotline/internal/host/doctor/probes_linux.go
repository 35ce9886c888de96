package doctor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/runqueue/bpf"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/arm64"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// probeMachine tries each facility on hotline itself. The process is only read:
// opening its memory takes the same right as attaching, and has no effect.
func probeMachine(pid int) probes {
	const readOrWrite = 3
	var word uint64
	defer runtime.KeepAlive(&word)
	p := probes{
		perf: sample.Check(),
		watchpoint: tryPerf(unix.PerfEventAttr{
			Type: unix.PERF_TYPE_BREAKPOINT, Bp_type: readOrWrite, Ext1: uint64(uintptr(unsafe.Pointer(&word))), Ext2: 8, Sample: 1,
		}),
		counters: observe.CheckCounters(),
	}
	mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0) // -1 in a kernel without seccomp
	p.confined = mode > 0
	if runtime.GOARCH == "arm64" && arm64.Arch.Watchpoints == 0 {
		p.watchpoint = errors.New("this processor has no LSE atomics, and a watchpoint would stall an LL/SC loop")
	}
	// Nobody traces hotline, so a ptrace that is allowed finds no such tracee.
	if _, err := unix.PtraceGetEventMsg(os.Getpid()); !errors.Is(err, unix.ESRCH) {
		p.ptrace = err
	}
	_, p.threads = os.ReadDir(proc.Path(os.Getpid(), "task"))
	tracer, err := bpf.Load()
	if p.ebpf = err; err == nil {
		tracer.Close()
	}
	if pid != 0 {
		p.attach = sample.CheckAttach(pid)
		p.procs = sample.GOMAXPROCS(pid)
		if mem, err := os.Open(proc.Path(pid, "mem")); err == nil {
			mem.Close()
		} else if errors.Is(err, fs.ErrPermission) {
			p.access = err
		}
	}
	return p
}

func tryPerf(attr unix.PerfEventAttr) error {
	attr.Size = uint32(unsafe.Sizeof(attr))
	attr.Bits = unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv
	fd, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("perf_event_open: %w", err)
	}
	return unix.Close(fd)
}
