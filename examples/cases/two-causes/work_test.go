package gateway

import (
	"io"
	"testing"
)

func BenchmarkWork(b *testing.B) {
	g := &Gateway{out: io.Discard}
	b.RunParallel(func(pb *testing.PB) {
		message := make([]byte, 8192)
		for pb.Next() {
			message[0]++
			if err := g.Forward(message); err != nil {
				b.Error(err)
			}
		}
	})
}
