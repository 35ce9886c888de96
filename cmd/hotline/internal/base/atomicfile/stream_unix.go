//go:build unix

package atomicfile

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// openDescriptor shares fd's position. Opening its name again would write from
// the start of a file, and fail for a socket.
func openDescriptor(fd int) (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), ""), nil
}

func checkDescriptor(fd int) error {
	// One that closes on exec was not inherited: it is the Go runtime's or hotline's own.
	own, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err != nil || flags&unix.O_ACCMODE == unix.O_RDONLY || own&unix.FD_CLOEXEC != 0 {
		return fmt.Errorf("descriptor %d is not open for writing", fd)
	}
	return nil
}

func checkAccess(path string) error { return unix.Access(path, unix.W_OK) }
