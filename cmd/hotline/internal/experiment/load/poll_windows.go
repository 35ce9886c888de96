package load

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var wsaPoll = windows.NewLazySystemDLL("ws2_32.dll").NewProc("WSAPoll")

// poll reports whether a socket has data, or has ended.
func poll(fd uintptr) bool {
	const pollRdNorm = 0x100
	pollFd := struct {
		fd              uintptr
		events, revents int16
	}{fd: fd, events: pollRdNorm}
	n, _, _ := wsaPoll.Call(uintptr(unsafe.Pointer(&pollFd)), 1, 0)
	return int32(n) > 0
}
