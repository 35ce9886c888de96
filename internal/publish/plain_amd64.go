//go:build !race && !purego

package publish

import (
	"sync/atomic"
	"unsafe"
)

// amd64 lets no earlier load or store pass a store, and nor does the compiler.

// Fenced reports whether a store here does hold back later loads after all.
const Fenced = false

// Uint32 stores v in p.
func Uint32(p *atomic.Uint32, v uint32) { *(*uint32)(unsafe.Pointer(p)) = v }

// Uint64 stores v in p.
func Uint64(p *atomic.Uint64, v uint64) { *(*uint64)(unsafe.Pointer(p)) = v }
