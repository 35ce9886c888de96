package load

import (
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A timerfdAlarm wakes within microseconds. The runtime's timers wait in
// epoll_wait, which rounds up to a millisecond.
type timerfdAlarm struct {
	file *os.File
	raw  syscall.RawConn
}

func newAlarm(stop <-chan struct{}) alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return timerAlarm{stop}
	}
	a := timerfdAlarm{file: os.NewFile(uintptr(fd), "timerfd")}
	a.raw, _ = a.file.SyscallConn() // it fails only for a nil file
	go func() {
		<-stop
		_ = a.file.SetReadDeadline(time.Now()) // it may be closed already
	}()
	return a
}

// sleep sets the timer and waits until it is readable. Setting it again clears
// it, so it is never read. For the raw call, see [rawConn].
func (a timerfdAlarm) sleep(d time.Duration) bool {
	end := time.Now().Add(d)
	return a.raw.Read(func(fd uintptr) bool {
		left := time.Until(end)
		if left > 0 {
			spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(left))}
			_, _, _ = unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, fd, 0, uintptr(unsafe.Pointer(&spec)), 0, 0, 0) // its arguments are sound
		}
		return left <= 0
	}) == nil
}

func (a timerfdAlarm) close() { a.file.Close() }
