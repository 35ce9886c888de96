package load

import (
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32 = windows.NewLazySystemDLL("kernel32.dll")
	counter  = kernel32.NewProc("QueryPerformanceCounter")
	hertz    = query(kernel32.NewProc("QueryPerformanceFrequency"))
)

func query(p *windows.LazyProc) (n int64) {
	_, _, _ = p.Call(uintptr(unsafe.Pointer(&n))) // neither can fail
	return n
}

// clock returns the time since some fixed moment. Go's own clock moves in steps
// of 0.5 ms or more on Windows, which is longer than many a request.
func clock() time.Duration {
	n := query(counter)
	return time.Duration(n/hertz)*time.Second + time.Duration(n%hertz*int64(time.Second)/hertz)
}
