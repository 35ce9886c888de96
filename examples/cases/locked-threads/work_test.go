package codec

import (
	"slices"
	"testing"
)

func BenchmarkWork(b *testing.B) {
	c := Open()
	defer c.Close()
	b.RunParallel(func(pb *testing.PB) {
		packets := slices.Repeat([][]byte{make([]byte, 4096)}, 1024)
		for pb.Next() {
			c.Sum(packets)
		}
	})
}
