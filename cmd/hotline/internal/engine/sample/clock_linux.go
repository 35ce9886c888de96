package sample

import (
	"time"

	"golang.org/x/sys/unix"
)

// now returns the time on the clock that snapshots carry.
func now() time.Duration { return clock(unix.CLOCK_MONOTONIC) }

// threadTime returns the CPU time that this thread has used.
func threadTime() time.Duration { return clock(unix.CLOCK_THREAD_CPUTIME_ID) }

func clock(id int32) time.Duration {
	var ts unix.Timespec
	_ = unix.ClockGettime(id, &ts) // cannot fail for these clocks
	return time.Duration(ts.Nano())
}

// sleep leaves the CPU at once. Go's own timers would wake a second thread and
// let it spin, which takes CPU time from the target.
func sleep(d time.Duration) {
	pause := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&pause, nil) // a signal only shortens it
}
