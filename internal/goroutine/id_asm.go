//go:build (amd64 || arm64) && !purego

package goroutine

// ID returns a number that no other live goroutine has. A later goroutine may
// get it again. It is the address of the runtime's record of the goroutine,
// which never moves.
func ID() uint64
