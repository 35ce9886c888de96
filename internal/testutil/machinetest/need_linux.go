package machinetest

import (
	"errors"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These functions ask the kernel directly. If a test skipped on an error from
// the code that it tests, a fault in that code would look like a missing feature.

// NeedPerf skips the test unless this process may open perf events.
func NeedPerf(t testing.TB) {
	t.Helper()
	needEvent(t, "perf events", unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_CPU_CLOCK})
}

var watched uint64

// NeedWatchpoints skips the test unless this process may set hardware watchpoints.
func NeedWatchpoints(t testing.TB) {
	t.Helper()
	const readOrWrite = 3
	NeedPerf(t)
	needEvent(t, "watchpoints", unix.PerfEventAttr{
		Type: unix.PERF_TYPE_BREAKPOINT, Bp_type: readOrWrite, Ext1: uint64(uintptr(unsafe.Pointer(&watched))), Ext2: 8,
	})
}

func needEvent(t testing.TB, what string, attr unix.PerfEventAttr) {
	t.Helper()
	attr.Size = uint32(unsafe.Sizeof(attr))
	attr.Bits = unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv
	fd, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		t.Skipf("the kernel refuses %s: %v", what, err)
	}
	unix.Close(fd)
}

// NeedBPF skips the test unless this process may trace the kernel with eBPF.
func NeedBPF(t testing.TB) {
	t.Helper()
	// Only a privileged process may create this type of map.
	attr := [4]uint32{unix.BPF_MAP_TYPE_LRU_HASH, 4, 4, 1} // the sizes of a key and a value, and the entries
	fd, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_MAP_CREATE, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr))
	if errno != 0 {
		t.Skipf("the kernel refuses eBPF: %v", errno)
	}
	unix.Close(int(fd))
	if _, err := os.Stat("/sys/kernel/btf/vmlinux"); err != nil {
		t.Skipf("the kernel refuses eBPF: %v", err)
	}
}

// NeedNUMACalls skips the test if the NUMA system calls are forbidden, as they
// are in a container by default.
func NeedNUMACalls(t testing.TB) {
	t.Helper()
	for _, call := range []uintptr{unix.SYS_GET_MEMPOLICY, unix.SYS_MOVE_PAGES} {
		if _, _, errno := unix.Syscall6(call, 0, 0, 0, 0, 0, 0); errors.Is(errno, os.ErrPermission) {
			t.Skipf("the kernel refuses the NUMA system calls: %v", errno)
		}
	}
}
