//go:build linux

package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// startCPUs starts the CPUs that the kernel was told to leave off.
//
// The kernel patches its context switch when the first perf event opens and after the last one
// closes. A QEMU whose CPUs run in parallel can go on running half of the old code, and the
// guest then crashes. So one event is opened first, and never closed.
func startCPUs() error {
	switches, err := filepath.Glob("/sys/devices/system/cpu/cpu*/online")
	if err != nil {
		return err
	}
	var off []string
	for _, file := range switches {
		if state, _ := os.ReadFile(file); strings.TrimSpace(string(state)) == "0" {
			off = append(off, file)
		}
	}
	if off == nil || runtime.GOARCH != "arm64" { // elsewhere they are meant to stay off
		return nil
	}
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_DUMMY, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{}))}
	if _, err := unix.PerfEventOpen(&attr, os.Getpid(), -1, -1, unix.PERF_FLAG_FD_CLOEXEC); err != nil {
		return os.NewSyscallError("perf_event_open", err)
	}
	for _, file := range off {
		if err := os.WriteFile(file, []byte("1"), 0); err != nil {
			return err
		}
	}
	return nil
}
