// Package proc answers the tool's questions about a running process and the
// kernel's settings, from Linux's /proc. Where there is no /proc, it finds nothing.
//
// The parsing is done by prometheus/procfs. The scheduler's counters, which the
// library needs too, come from the library's internal/procfs.
package proc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/hotline-go/hotline/topology"
)

// Path returns the name of one of a process's files in /proc, such as "mem".
func Path(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

// read returns what one of procfs.Proc's methods says of a process.
func read[T any](pid int, method func(procfs.Proc) (T, error)) (value T, err error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return value, err
	}
	return method(p)
}

// CommandLine returns a process's arguments, starting with its name.
func CommandLine(pid int) ([]string, error) { return read(pid, procfs.Proc.CmdLine) }

// Environ returns the environment with which a process started.
func Environ(pid int) ([]string, error) { return read(pid, procfs.Proc.Environ) }

// Resident returns a process's resident memory in bytes.
func Resident(pid int) (int64, error) {
	status, err := read(pid, procfs.Proc.NewStatus)
	return int64(status.VmRSS), err
}

// Started returns when a process began, in clock ticks after boot. It tells a
// process from a later one with the same PID.
func Started(pid int) (uint64, bool) {
	stat, err := read(pid, procfs.Proc.Stat)
	return stat.Starttime, err == nil
}

// CPUs returns the online CPUs that a process may use, in order, or none if it has
// ended. Its affinity alone also lists those that could be plugged in.
func CPUs(pid int) []int {
	limits, _ := topology.ReadLimits(os.DirFS("/"), pid)
	return slices.Collect(limits.CPUs.All())
}

// OwnPID returns the ID that a process has in its own PID namespace.
func OwnPID(pid int) (int, error) {
	status, err := read(pid, procfs.Proc.NewStatus)
	if n := len(status.NSpids); n > 0 {
		pid = int(status.NSpids[n-1])
	}
	return pid, err
}

// Executable returns a path that opens a running process's executable, even if
// that is in another container or has been replaced, and the executable's name.
func Executable(pid int) (path, name string, err error) {
	if runtime.GOOS != "linux" {
		return "", "", fmt.Errorf("inspecting a process needs Linux: %w", errors.ErrUnsupported)
	}
	link, err := read(pid, procfs.Proc.Executable)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "", "", fmt.Errorf("no permission to inspect process %d: %s", pid, ownerCure)
	case err != nil:
		return "", "", fmt.Errorf("there is no process %d: check the PID, and that hotline is in the same container or shares its PID namespace", pid)
	case link == "":
		return "", "", fmt.Errorf("process %d has exited, or is a kernel thread", pid)
	}
	return Path(pid, "exe"), filepath.Base(strings.TrimSuffix(link, " (deleted)")), nil
}

// EntryPoint returns the address at which a 64-bit process began. It waits for
// a process that has only just been started to finish its exec.
func EntryPoint(pid int) (uint64, bool) {
	const atEntry, tries = 9, 2000
	for range tries {
		auxv, err := os.ReadFile(Path(pid, "auxv"))
		if _, gone := os.Stat(Path(pid, "exe")); err != nil || gone != nil {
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
