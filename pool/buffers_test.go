package pool

import (
	"testing"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
)

func TestBufferClasses(t *testing.T) {
	const line, largest = cacheline.Size, maxClassSize
	b := NewBuffers(Debug())
	for n, want := range map[int]int{0: line, 1: line, line: line, line + 1: 2 * line, 4096: 4096, 4097: 8192, largest: largest, largest + 1: largest + 1} {
		buf := b.Get(n)
		if len(buf) != n || cap(buf) != want || !poolable(unsafe.Pointer(unsafe.SliceData(buf))) {
			t.Errorf("Get(%d) has length %d and capacity %d at %p, want capacity %d", n, len(buf), cap(buf), buf, want)
		}
		b.Put(buf[:0])
		if again := b.Get(n); (unsafe.SliceData(again) == unsafe.SliceData(buf)) != (n <= largest) || len(again) != n {
			t.Errorf("Get(%d) after Put returned %p, length %d; the first was %p", n, again, len(again), buf)
		}
	}
}

func TestBuffersDropOddCapacities(t *testing.T) {
	freed := 0
	b := NewBuffers(OnFree(func(buf []byte) { freed += len(buf) }))
	b.Put(nil)
	b.Put(b.Get(1024)[24:])
	b.Put(make([]byte, 0, 5000))
	if s := b.Stats(); s != (Stats{Allocs: 1, Puts: 2, Frees: 2}) || freed != 6000 {
		t.Errorf("Stats = %+v, and %d bytes freed", s, freed)
	}
}

func TestBufferClassesShareBound(t *testing.T) {
	const bound = 100 << 10
	live := 0
	b := NewBuffers(MaxBytes(bound), OnAlloc(func(buf []byte) { live += cap(buf) }))
	var all [][]byte
	for i := range 300 {
		all = append(all, b.Get(i*100))
	}
	for _, buf := range all {
		b.Put(buf)
	}
	if s := b.Stats(); s.IdleBytes > bound || s.Frees == 0 || live < 10*bound {
		t.Errorf("Stats = %+v after putting %d bytes", s, live)
	}
	b.Drain()
	if s := b.Stats(); s.IdleBytes != 0 || s.Frees != 300 {
		t.Errorf("Stats = %+v after Drain", s)
	}
}

func TestBufferReuseHookSeesWholeCapacity(t *testing.T) {
	b := NewBuffers(Debug(), OnReuse(func(buf []byte) { clear(buf) }))
	buf := b.Get(1024)
	buf[1023] = 1
	b.Put(buf[:1])
	if b.Get(600)[:1024][1023] != 0 || b.Stats().Reuses != 1 {
		t.Error("the reused buffer was not cleared")
	}
}

func TestNoClassShutsTheOthersOut(t *testing.T) {
	const bound = 1 << 20
	for _, c := range []struct{ hog, other int }{{bound / 2, 1500}, {1500, bound / 4}} {
		oneProc(t)
		b := NewBuffers(MaxBytes(bound))
		var all [][]byte
		for range bound / c.hog {
			all = append(all, b.Get(c.hog))
		}
		for _, buf := range all {
			b.Put(buf)
		}
		before := b.Stats()
		for range 1000 {
			b.Put(b.Get(c.other))
		}
		if s := b.Stats(); s.Allocs-before.Allocs > 10 || s.IdleBytes > bound || int(s.Allocs-s.Frees) != s.Idle {
			t.Errorf("after buffers of %d bytes, 1000 of %d took Stats from %+v to %+v", c.hog, c.other, before, s)
		}
	}
}
