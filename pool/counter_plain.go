//go:build (amd64 || arm64) && !race && !purego

package pool

import "sync/atomic"

// A counter is written by one goroutine at a time and read by any. An aligned
// word cannot tear here, and readers need no order, so the writer is spared an
// atomic store, which would cost more than the rest of a Get.
type counter struct{ v uint64 }

func (c *counter) own() uint64  { return c.v }
func (c *counter) set(v uint64) { c.v = v }
func (c *counter) increment()   { c.v++ }
func (c *counter) load() uint64 { return atomic.LoadUint64(&c.v) }
