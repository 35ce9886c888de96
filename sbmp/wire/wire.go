// Package wire is called by the code that hotline gen writes, and is not meant
// for any other. The format is described in package sbmp.
//
// Its functions trust their arguments: generated code checks a whole message
// before it decodes any of it.
package wire

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/hotline-go/hotline/sbmp"
)

// Begin extends dst by a message of the given size and writes its header. It
// returns the extended slice, and the part of it that is still to be written.
func Begin(dst []byte, size int, version uint16) (extended, body []byte, err error) {
	if uint(size) > sbmp.MaxSize {
		return dst, nil, errTooLarge
	}
	extended = slices.Grow(dst, size)[:len(dst)+size]
	Put16(extended[len(dst):], version)
	return extended, extended[len(dst)+2:], nil
}

var errTooLarge = fmt.Errorf("%w: the most is %d bytes", sbmp.ErrTooLarge, sbmp.MaxSize)

// Put16 writes x at the start of b.
func Put16(b []byte, x uint16) { binary.LittleEndian.PutUint16(b, x) }

// Put32 writes x at the start of b.
func Put32(b []byte, x uint32) { binary.LittleEndian.PutUint32(b, x) }

// Put64 writes x at the start of b.
func Put64(b []byte, x uint64) { binary.LittleEndian.PutUint64(b, x) }

// PutFloat32 writes x at the start of b.
func PutFloat32(b []byte, x float32) { Put32(b, math.Float32bits(x)) }

// PutFloat64 writes x at the start of b.
func PutFloat64(b []byte, x float64) { Put64(b, math.Float64bits(x)) }

// Get16 reads the start of b.
func Get16(b []byte) uint16 { return binary.LittleEndian.Uint16(b) }

// Get32 reads the start of b.
func Get32(b []byte) uint32 { return binary.LittleEndian.Uint32(b) }

// Get64 reads the start of b.
func Get64(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// GetFloat32 reads the start of b.
func GetFloat32(b []byte) float32 { return math.Float32frombits(Get32(b)) }

// GetFloat64 reads the start of b.
func GetFloat64(b []byte) float64 { return math.Float64frombits(Get64(b)) }

// Byte returns 1 for true and 0 for false.
func Byte(x bool) byte {
	if x {
		return 1
	}
	return 0
}

// Sized is the real numbers whose size is the same on every architecture.
type Sized interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Set converts x and stores it. Like the other generic functions here, it spares generated
// code from naming a field's type, which may be unexported in another package.
func Set[T Sized | ~int | ~uint, U Sized](p *T, x U) { *p = T(x) }

// SetComplex is Set for complex numbers.
func SetComplex[T, U ~complex64 | ~complex128](p *T, x U) { *p = T(x) }

// Zero clears a field that the message's version lacks.
func Zero[T any](p *T) { *p = *new(T) }

// Resize gives *s the length n, in its own array if that is large enough.
func Resize[S ~[]T, T any](s *S, n int) {
	if n <= cap(*s) {
		*s = (*s)[:n]
	} else {
		*s = make(S, n)
	}
}
