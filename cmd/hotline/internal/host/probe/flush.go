//go:build amd64 || arm64

package probe

import "unsafe"

const canFlush = true

// flushLines evicts n lines from every cache, and returns once they are gone.
//
//go:noescape
func flushLines(first unsafe.Pointer, n int)

// settle returns once the instructions before it have finished, and holds back
// those after it until then.
func settle()
