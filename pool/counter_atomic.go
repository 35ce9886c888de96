//go:build !(amd64 || arm64) || race || purego

package pool

import "sync/atomic"

// A counter is written by one goroutine at a time and read by any.
type counter struct{ v atomic.Uint64 }

func (c *counter) own() uint64  { return c.v.Load() }
func (c *counter) set(v uint64) { c.v.Store(v) }
func (c *counter) increment()   { c.v.Add(1) }
func (c *counter) load() uint64 { return c.v.Load() }
