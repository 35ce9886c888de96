//go:build !purego

package procpin

// AwaitUnpin returns once every goroutine that held index id before the latest
// complete garbage collection began has given it back. Here that is at once: a
// collection cannot start or end while a goroutine is pinned.
func AwaitUnpin(id int) {}
