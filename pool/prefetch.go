//go:build (amd64 || arm64) && !purego

package pool

import "unsafe"

// prefetch starts fetching the first cache line of each object, without waiting.
//
//go:noescape
func prefetch(objects []unsafe.Pointer)
