//go:build !amd64 && !arm64

package probe

import "unsafe"

const canFlush = false

func flushLines(unsafe.Pointer, int) { panic("probe: this processor's caches cannot be flushed") }

func settle() {}
