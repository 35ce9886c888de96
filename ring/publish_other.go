//go:build !amd64 || race || purego

package ring

import "sync/atomic"

// unfenced reports whether a load can overtake an earlier publish.
const unfenced = false

// publish stores v so that whoever loads it also sees every earlier write.
func publish(c *atomic.Uint64, v uint64) { c.Store(v) }
