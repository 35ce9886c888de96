//go:build !(amd64 || arm64) || purego

package pool

import "unsafe"

func prefetch([]unsafe.Pointer) {}
