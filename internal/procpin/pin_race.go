//go:build !purego && race

package procpin

import (
	"runtime"
	"unsafe"
)

// handovers gives the race detector, which knows nothing of Ps, an address on
// which each holder of an index synchronises with the one before.
var handovers [1024]uint64

func handover(id int) unsafe.Pointer { return unsafe.Pointer(&handovers[id%len(handovers)]) }

// Pin returns an index that is the caller's alone until Unpin.
func Pin() int {
	id := procPin()
	runtime.RaceAcquire(handover(id))
	return id
}

// Unpin gives back the index that Pin returned.
func Unpin(id int) {
	runtime.RaceReleaseMerge(handover(id))
	procUnpin()
}
