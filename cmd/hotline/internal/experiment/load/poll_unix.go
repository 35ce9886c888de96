//go:build unix

package load

import "golang.org/x/sys/unix"

// poll reports whether a socket has data, or has ended.
func poll(fd uintptr) bool {
	for {
		if n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0); err != unix.EINTR {
			return n > 0
		}
	}
}
