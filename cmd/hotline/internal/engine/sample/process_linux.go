package sample

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/internal/procfs"
)

func supported() error { return nil }

func procPath(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

// Executable returns a path that opens a running process's executable, even if
// that is in another container or has been replaced, and the executable's name.
func Executable(pid int) (path, name string, err error) {
	path = procPath(pid, "exe")
	link, err := os.Readlink(path)
	_, statErr := os.Stat(procPath(pid, ""))
	switch {
	case err == nil:
		return path, filepath.Base(strings.TrimSuffix(link, " (deleted)")), nil
	case errors.Is(err, fs.ErrPermission):
		return "", "", fmt.Errorf("no permission to inspect process %d: %s", pid, ownerCure)
	case statErr == nil:
		return "", "", fmt.Errorf("process %d has exited, or is a kernel thread", pid)
	}
	return "", "", fmt.Errorf("there is no process %d: check the PID, and that hotline is in the same container or shares its PID namespace", pid)
}

const ownerCure = "run hotline as the user who owns it, or with sudo; in a container, add the capability SYS_PTRACE"

// traceCure says how to get the right to read a process's memory or trace it.
func traceCure() string {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	switch level := strings.TrimSpace(string(scope)); level {
	case "1", "2":
		return "kernel.yama.ptrace_scope is " + level + ": use sudo, or run 'sudo sysctl kernel.yama.ptrace_scope=0'"
	case "3":
		return "kernel.yama.ptrace_scope is 3, which only a reboot can change"
	}
	return ownerCure
}

func snapshot(pid int) (procfs.Process, error) {
	proc, err := procfs.Host()
	if err != nil {
		return procfs.Process{}, err
	}
	return proc.Process(pid)
}

// entryPoint returns the address at which a process began. It waits for a
// process that has only just been started to finish its exec.
func entryPoint(pid int) (uint64, bool) {
	const atEntry, tries = 9, 2000
	for range tries {
		auxv, err := os.ReadFile(procPath(pid, "auxv"))
		if _, gone := os.Stat(procPath(pid, "exe")); err != nil || gone != nil {
			break
		}
		for ; len(auxv) >= 16; auxv = auxv[16:] {
			if binary.NativeEndian.Uint64(auxv) == atEntry {
				return binary.NativeEndian.Uint64(auxv[8:]), true
			}
		}
		time.Sleep(500 * time.Microsecond)
	}
	return 0, false
}

// cpuTime returns the CPU time that all of a process's threads have used.
func cpuTime(pid int) (time.Duration, bool) {
	const schedulerClock = 2 // as in clock_getcpuclockid
	var ts unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &ts)
	return time.Duration(ts.Nano()), err == nil
}
