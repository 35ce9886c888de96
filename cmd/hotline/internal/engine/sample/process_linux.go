package sample

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/internal/procfs"
)

func supported() error { return nil }

func snapshot(pid int) (procfs.Process, error) {
	host, err := procfs.Host()
	if err != nil {
		return procfs.Process{}, err
	}
	return host.Process(pid)
}

// cpuTime returns the CPU time that all of a process's threads have used.
func cpuTime(pid int) (time.Duration, bool) {
	const schedulerClock = 2 // as in clock_getcpuclockid
	var ts unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &ts)
	return time.Duration(ts.Nano()), err == nil
}
