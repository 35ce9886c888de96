//go:build purego

package procpin

import "runtime"

// AwaitUnpin returns once every goroutine that held index id before the latest
// complete garbage collection began has given it back.
func AwaitUnpin(id int) {
	for held[id].Load() {
		runtime.Gosched()
	}
}
