package pool

import (
	"fmt"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/inline"
)

const (
	minClassSize = cacheline.Size
	classCount   = 19
	maxClassSize = minClassSize << (classCount - 1)
)

// Buffers holds idle byte slices in size classes: the powers of two from
// [cacheline.Size] to 2^18 times that, which is 128 B to 32 MiB on amd64 and
// arm64. The classes share one bound: when it is reached, the class that holds
// the most gives way to the others. Make one with [NewBuffers]. It is safe for
// concurrent use.
type Buffers struct {
	hooks   hooks[[]byte]
	classes [classCount]store

	oversized atomic.Uint64 // Gets beyond the largest class
	classless atomic.Uint64 // Puts of a capacity that is no class's
}

// NewBuffers returns an empty pool of byte slices. It panics if a hook does not
// take a []byte.
func NewBuffers(options ...Option) *Buffers {
	c := configure(options)
	b := cacheline.New[Buffers]()
	b.hooks = hooksOf[[]byte](c)
	shared := newBudget(c)
	for class := range b.classes {
		size := minClassSize << class
		var free func(unsafe.Pointer)
		if b.hooks.free != nil {
			free = func(x unsafe.Pointer) { b.hooks.free(unsafe.Slice((*byte)(x), size)) }
		}
		b.classes[class].init(size, shared, c.debug, free)
		b.classes[class].siblings = b.classes[:]
	}
	return b
}

// classOf returns the smallest class that holds n bytes. It is classCount or
// more if there is none, or n is negative.
func classOf(n int) int {
	return bits.Len((max(uint(n), 1) - 1) / minClassSize)
}

// Get returns a slice of length n, whose capacity is that of its class. A reused
// slice still holds what was written to it; OnReuse can clear it. To append, start
// from Get(n)[:0]. Get panics if n is negative.
func (b *Buffers) Get(n int) (buf []byte) {
	inline.Do(func() {
		class := classOf(n)
		if class >= classCount {
			buf = b.getOversized(n)
			return
		}
		s := &b.classes[class]
		x := s.fastGet()
		if x == nil || b.hooks.reuse != nil {
			x = b.prepare(x, s.size)
		}
		buf = (*[maxClassSize]byte)(x)[:n:s.size]
	})
	return buf
}

// prepare runs the hook on a reused buffer x, or allocates one if x is nil.
func (b *Buffers) prepare(x unsafe.Pointer, size int) unsafe.Pointer {
	if x == nil {
		return unsafe.Pointer(unsafe.SliceData(b.alloc(size)))
	}
	b.hooks.reuse(unsafe.Slice((*byte)(x), size))
	return x
}

func (b *Buffers) getOversized(n int) []byte {
	if n < 0 {
		panic(fmt.Sprintf("pool.Buffers.Get: the length is %d; it must not be negative", n))
	}
	b.oversized.Add(1)
	return b.alloc(n)
}

func (b *Buffers) alloc(n int) []byte {
	buf := cacheline.MakeSlice[byte](n)
	if b.hooks.alloc != nil {
		b.hooks.alloc(buf)
	}
	return buf
}

// Put gives buf, up to its capacity, to the pool. The caller must not use it
// afterwards. Put drops a slice whose capacity is not a class's, as when its
// front was cut off or append has moved it, so that the bound stays exact.
func (b *Buffers) Put(buf []byte) {
	inline.Value(func() (_ struct{}) { // not Do, which fastPut uses
		if class := classOf(cap(buf)); class < classCount && cap(buf) == b.classes[class].size {
			b.classes[class].fastPut(unsafe.Pointer(unsafe.SliceData(buf)))
		} else {
			b.dropClassless(buf)
		}
		return
	})
}

func (b *Buffers) dropClassless(buf []byte) {
	if cap(buf) == 0 {
		return
	}
	b.classless.Add(1)
	if b.hooks.free != nil {
		b.hooks.free(buf[:cap(buf)])
	}
}

// Stats returns the counts of all classes together.
func (b *Buffers) Stats() Stats {
	dropped := b.classless.Load()
	total := Stats{Allocs: b.oversized.Load(), Puts: dropped, Frees: dropped}
	for i := range b.classes {
		total.add(b.classes[i].stats())
	}
	return total
}

// Drain is like [Pool.Drain].
func (b *Buffers) Drain() {
	var stores []*store
	for i := range b.classes {
		stores = append(stores, &b.classes[i])
	}
	drain(stores...)
}
