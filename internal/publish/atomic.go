//go:build !amd64 || race || purego

package publish

import "sync/atomic"

// Fenced reports whether a store here does hold back later loads after all.
const Fenced = true

// Uint32 stores v in p.
func Uint32(p *atomic.Uint32, v uint32) { p.Store(v) }

// Uint64 stores v in p.
func Uint64(p *atomic.Uint64, v uint64) { p.Store(v) }
