package pool

import (
	"testing"

	"github.com/hotline-go/hotline/pool"
)

// These have no peer in them, so that `hotline test -engine model` sees only
// this library: BENCHMARKS.md has the command.

func BenchmarkScalePool(b *testing.B) {
	p := pool.New[int]() // unpadded, many would share a line
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			x, y := p.Get(), p.Get()
			*x, *y = *y+1, *x+1
			p.Put(x)
			p.Put(y)
		}
	})
}

func BenchmarkScaleBuffers(b *testing.B) {
	p := pool.NewBuffers()
	b.RunParallel(func(pb *testing.PB) {
		for i := 0; pb.Next(); i++ {
			buf := p.Get(1 + i%4*700)
			buf[0]++
			p.Put(buf)
		}
	})
}
