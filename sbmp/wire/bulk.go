package wire

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// memory returns the bytes that s occupies.
func memory[T Sized](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

// transfer copies numbers of the given size between wire and memory order.
func transfer(dst, src []byte, size uintptr) int {
	n := copy(dst, src)
	if cpu.IsBigEndian {
		for number := range slices.Chunk(dst[:n], int(size)) {
			slices.Reverse(number)
		}
	}
	return n
}

// PutNumbers writes s at the start of b, and returns how many bytes that took.
func PutNumbers[T Sized](b []byte, s []T) int { return transfer(b, memory(s), unsafe.Sizeof(s[0])) }

// GetNumbers fills s from the start of b, and returns how many bytes that took.
func GetNumbers[T Sized](s []T, b []byte) int { return transfer(memory(s), b, unsafe.Sizeof(s[0])) }

// ResizeNumbers is Resize, but never keeps an array that overlaps the message:
// that happens when a message is unwrapped from a field of its own struct.
func ResizeNumbers[S ~[]T, T Sized](s *S, n int, message []byte) {
	if n > cap(*s) || overlaps(memory((*s)[:cap(*s)]), message) {
		*s = make(S, n)
	} else {
		*s = (*s)[:n]
	}
}

func overlaps(a, b []byte) bool {
	startA, startB := uintptr(unsafe.Pointer(unsafe.SliceData(a))), uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	return startA < startB+uintptr(len(b)) && startB < startA+uintptr(len(a))
}

// textBlock bounds the memory that one small string can keep alive.
const textBlock = 4096

// A Text allocates the strings of one message together, as allocation is most of
// the cost of decoding.
type Text struct {
	Left int // the total length of the strings still to come

	block []byte // the latest allocation, whose first used bytes are strings
	used  int
}

// SetString stores a copy of b.
func SetString[S ~string](p *S, t *Text, b []byte) { *p = S(t.copy(b)) }

func (t *Text) copy(b []byte) string {
	if len(b) == 0 {
		return "" // not a pointer into the block
	}
	if len(b) > len(t.block)-t.used {
		t.block, t.used = make([]byte, max(len(b), min(t.Left, textBlock))), 0
	}
	s := t.block[t.used:][:len(b)]
	copy(s, b)
	t.used += len(b)
	t.Left -= len(b)
	return unsafe.String(&s[0], len(b))
}
