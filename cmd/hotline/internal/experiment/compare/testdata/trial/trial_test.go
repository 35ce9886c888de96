// Package trial holds workloads whose cost is known exactly: an operation is a
// number of equal steps, which the linker sets.
package trial

import (
	"runtime"
	"strconv"
	"sync"
	"testing"
)

var steps = "10"

func run(b *testing.B, step func(x uint64) uint64) {
	n, _ := strconv.Atoi(steps)
	b.RunParallel(func(pb *testing.PB) {
		x := uint64(1)
		for pb.Next() {
			for range n {
				x = step(x)
			}
		}
		runtime.KeepAlive(x)
	})
}

func mix(x uint64) uint64 {
	for range 20 {
		x = (x ^ x>>29) * 0x9e3779b97f4a7c15
	}
	return x
}

func BenchmarkCompute(b *testing.B) { run(b, mix) }

func BenchmarkLock(b *testing.B) {
	var mu sync.Mutex
	counts := map[uint64]int{}
	run(b, func(x uint64) uint64 {
		x = mix(x)
		mu.Lock()
		counts[x%64]++
		mu.Unlock()
		return x
	})
}

func BenchmarkAllocate(b *testing.B) {
	run(b, func(x uint64) uint64 {
		buf := make([]byte, 64+x%64)
		return mix(x + uint64(buf[x%64]))
	})
}
