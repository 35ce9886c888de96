//go:build !race && !purego

package ring

import (
	"sync/atomic"
	"unsafe"
)

// unfenced reports whether a load can overtake an earlier publish.
const unfenced = true

// publish stores v so that whoever loads it also sees every earlier write.
//
// An atomic store is XCHG, which stalls until the core owns every line that it
// has written. A plain store does not stall, and is enough: x86 makes a core's
// stores visible in program order, and the compiler keeps them in that order.
// The price is that a later load may run first; see [waitList.arm].
func publish(c *atomic.Uint64, v uint64) { *(*uint64)(unsafe.Pointer(c)) = v }
