//go:build !amd64 || race || purego

package publish

import "sync/atomic"

// Uint32 stores v in p.
func Uint32(p *atomic.Uint32, v uint32) { p.Store(v) }

// Uint64 stores v in p.
func Uint64(p *atomic.Uint64, v uint64) { p.Store(v) }
