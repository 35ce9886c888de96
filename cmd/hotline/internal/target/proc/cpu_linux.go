package proc

import (
	"time"

	"golang.org/x/sys/unix"
)

// CPUTime returns the CPU time that all of a process's threads have used.
func CPUTime(pid int) (time.Duration, bool) {
	const schedulerClock = 2 // as in clock_getcpuclockid
	var ts unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &ts)
	return time.Duration(ts.Nano()), err == nil
}
