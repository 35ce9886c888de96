package load

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A timerfdAlarm wakes within microseconds. The runtime's timers wait in
// epoll_wait, which rounds up to a millisecond.
type timerfdAlarm struct {
	fd   int
	file *os.File // fd, in the runtime's poller
}

func newAlarm(stop <-chan struct{}) alarm {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return timerAlarm{stop}
	}
	a := timerfdAlarm{fd, os.NewFile(uintptr(fd), "timerfd")}
	go func() {
		<-stop
		_ = a.file.SetReadDeadline(time.Now()) // it may be closed already
	}()
	return a
}

func (a timerfdAlarm) sleep(d time.Duration) bool {
	err := unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil)
	if err == nil {
		var expirations [8]byte
		_, err = a.file.Read(expirations[:])
	}
	return err == nil
}

func (a timerfdAlarm) close() { a.file.Close() }
