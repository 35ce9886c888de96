//go:build !(amd64 || arm64) || purego

package goroutine

import "runtime"

// ID returns a number that no other live goroutine has. It reads the heading of
// a stack trace, which takes microseconds.
func ID() (id uint64) {
	var trace [32]byte
	for _, c := range trace[len("goroutine "):runtime.Stack(trace[:], false)] {
		if c < '0' || c > '9' {
			break
		}
		id = id*10 + uint64(c-'0')
	}
	return id
}
