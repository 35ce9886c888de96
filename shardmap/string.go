package shardmap

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"unsafe"

	"github.com/hotline-go/hotline/internal/inline"
)

// A rawString is the bytes of a key: a string, taken apart, or a plain key.
//
// A medium one, of 8 to 32 bytes, is hashed and compared with no loop and no
// branch on its length, as four overlapping words that cover it: words 0 and 1
// from the front, and 2 and 3 from the back. The work is split into the even
// and the odd words only so that each half can be inlined.
type rawString struct {
	p unsafe.Pointer
	n int
}

func stringAt(p unsafe.Pointer) rawString { return *(*rawString)(p) }

func (s rawString) String() string { return *(*string)(unsafe.Pointer(&s)) }

func (s rawString) isMedium() bool { return uint(s.n-8) <= 32-8 }

// step is the distance from word 0 to word 1, and from word 2 to word 3: it is
// 8 in a medium string of more than 16 bytes, and otherwise 0.
func step(n int) int { return (n - 1) & 16 >> 1 }

func (h *hasher) foldEven(s rawString) uint64 {
	return fold(load64(s.p, 0)^h.seed0, load64(s.p, s.n-8-step(s.n))^h.seed1)
}

func (h *hasher) foldOdd(s rawString) uint64 {
	return fold(load64(s.p, step(s.n))^h.seed2, load64(s.p, s.n-8)^h.seed3)
}

// sameEven and sameOdd compare s with as many bytes at p.
func (s rawString) sameEven(p unsafe.Pointer) bool {
	return same8(s.p, p, 0) && same8(s.p, p, s.n-8-step(s.n))
}

func (s rawString) sameOdd(p unsafe.Pointer) bool {
	return same8(s.p, p, step(s.n)) && same8(s.p, p, s.n-8)
}

func (s rawString) finish(folded uint64) uint64 { return (folded + uint64(s.n)) * spread1 }

// A double string is two medium ones, which may overlap.
func (s rawString) isDouble() bool { return uint(s.n-33) <= 64-33 }

func (s rawString) halves() (front, back rawString) {
	return rawString{s.p, 32}, rawString{unsafe.Add(s.p, s.n-32), 32}
}

// join rotates, so that equal halves do not cancel and swapped ones differ.
func join(front, back uint64) uint64 { return bits.RotateLeft64(front, 23) ^ back }

// string hashes a string of any length.
func (h *hasher) string(s rawString) uint64 {
	var folded uint64
	switch {
	case s.isMedium():
		folded = h.foldEven(s) ^ h.foldOdd(s)
	case s.isDouble():
		front, back := s.halves()
		folded = join(h.foldEven(front)^h.foldOdd(front), h.foldEven(back)^h.foldOdd(back))
	case s.n > 64:
		return h.long(s)
	default:
		folded = h.foldShort(s)
	}
	return s.finish(folded)
}

// foldShort folds a string of fewer than 8 bytes.
func (h *hasher) foldShort(s rawString) uint64 {
	return inline.Value(func() uint64 {
		if s.n >= 4 {
			return fold(load32(s.p, 0)^h.seed0, load32(s.p, s.n-4)^h.seed1)
		}
		if s.n > 0 {
			return fold((load8(s.p, 0)<<16|load8(s.p, s.n/2)<<8|load8(s.p, s.n-1))^h.seed0, h.seed1)
		}
		return 0
	})
}

// long hashes a string of more than 64 bytes, 32 at a time.
func (h *hasher) long(s rawString) uint64 {
	if s.n > 192 { // the runtime's AES hash is faster
		return maphash.Comparable(h.seed, s.String())
	}
	first, last := s.halves()
	second := rawString{unsafe.Add(s.p, 32), 32}
	folded := join(join(h.foldEven(last)^h.foldOdd(last), h.foldEven(first)^h.foldOdd(first)), h.foldEven(second)^h.foldOdd(second))
	for i := 64; i < s.n-32; i += 32 {
		block := rawString{unsafe.Add(s.p, i), 32}
		folded = join(folded*spread0, h.foldEven(block)^h.foldOdd(block))
	}
	return s.finish(folded)
}

func load64(p unsafe.Pointer, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p, i))[:])
}

func load32(p unsafe.Pointer, i int) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(p, i))[:]))
}

func load8(p unsafe.Pointer, i int) uint64 { return uint64(*(*byte)(unsafe.Add(p, i))) }

func same8(a, b unsafe.Pointer, i int) bool {
	return *(*[8]byte)(unsafe.Add(a, i)) == *(*[8]byte)(unsafe.Add(b, i))
}
