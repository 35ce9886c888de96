package sample

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample/goruntime"
)

// processMemory is a process's open /proc/PID/mem.
type processMemory struct {
	*os.File
	pid int
}

// Gather implements [goruntime.Gatherer].
func (m processMemory) Gather(buf []byte, ranges []goruntime.Range) int {
	const mostRanges = 1024 // the kernel's IOV_MAX
	remote := make([]unix.RemoteIovec, min(len(ranges), mostRanges))
	for i := range remote {
		remote[i] = unix.RemoteIovec{Base: uintptr(ranges[i].Addr), Len: ranges[i].Size}
	}
	if len(buf) == 0 {
		return 0
	}
	local := []unix.Iovec{{Base: &buf[0]}}
	local[0].SetLen(len(buf))
	n, _ := unix.ProcessVMReadv(m.pid, local, remote, 0) // what it leaves is read from the file
	return max(0, n)
}
