package pool

import (
	"sync"
	"testing"

	"github.com/hotline-go/hotline/internal/procpin"
	"github.com/hotline-go/hotline/pool"
)

// BenchmarkBurst gets 1,000 objects before it puts them. An operation is one object.
func BenchmarkBurst(b *testing.B) {
	std, ours := newSyncPool(), pool.New[object]()
	parallel(b, "sync", func(n int) {
		for held := make([]*object, 1000); n > 0; n -= len(held) {
			for i := range held {
				held[i] = std.Get().(*object)
				held[i].n++
			}
			for _, x := range held {
				std.Put(x)
			}
		}
	})
	parallel(b, "pool", func(n int) {
		for held := make([]*object, 1000); n > 0; n -= len(held) {
			for i := range held {
				held[i] = ours.Get()
				held[i].n++
			}
			for _, x := range held {
				ours.Put(x)
			}
		}
	})
}

// BenchmarkOneSize compares Buffers with a sync.Pool that holds buffers of just
// the size wanted. BenchmarkCliffBudget first fills the bound with two large ones.
func BenchmarkOneSize(b *testing.B) { oneSize(b, pool.NewBuffers()) }

func BenchmarkCliffBudget(b *testing.B) {
	ours := pool.NewBuffers()
	first, second := ours.Get(20<<20), ours.Get(20<<20)
	ours.Put(first)
	ours.Put(second)
	oneSize(b, ours)
}

func oneSize(b *testing.B, ours *pool.Buffers) {
	text := make([]byte, 500)
	std := &sync.Pool{New: func() any { buf := make([]byte, 0, 1024); return &buf }}
	parallel(b, "sync", func(n int) {
		for range n {
			buf := std.Get().(*[]byte)
			*buf = append((*buf)[:0], text...)
			std.Put(buf)
		}
	})
	parallel(b, "pool", func(n int) {
		for range n {
			ours.Put(append(ours.Get(1024)[:0], text...))
		}
	})
}

// BenchmarkFloor only turns preemption off and on twice, as any Get and Put of
// per-processor lists must.
func BenchmarkFloor(b *testing.B) {
	parallel(b, "pin", func(n int) {
		for range n {
			procpin.Unpin(procpin.Pin())
			procpin.Unpin(procpin.Pin())
		}
	})
}
