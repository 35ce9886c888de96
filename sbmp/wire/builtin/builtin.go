// Package builtin has Go's predeclared names under other names. The code that
// hotline gen writes uses it in a package that declares one of them itself, such
// as a function named copy. It is not meant for any other code.
package builtin

// The predeclared types.
type (
	Bool       = bool
	Byte       = byte
	Complex64  = complex64
	Complex128 = complex128
	Error      = error
	Float32    = float32
	Float64    = float64
	Int        = int
	Int8       = int8
	Int16      = int16
	Int32      = int32
	Int64      = int64
	String     = string
	Uint       = uint
	Uint8      = uint8
	Uint16     = uint16
	Uint32     = uint32
	Uint64     = uint64
)

// Nil is the nil error.
var Nil error

// Len is len for a slice.
func Len[S ~[]T, T any](s S) int { return len(s) }

// LenString is len for a string.
func LenString[S ~string](s S) int { return len(s) }

// Copy is copy from a string.
func Copy[S ~string](dst []byte, src S) int { return copy(dst, src) }

// Real32 is real for a complex64.
func Real32[C ~complex64](c C) float32 { return real(complex64(c)) }

// Imag32 is imag for a complex64.
func Imag32[C ~complex64](c C) float32 { return imag(complex64(c)) }

// Real64 is real for a complex128.
func Real64[C ~complex128](c C) float64 { return real(complex128(c)) }

// Imag64 is imag for a complex128.
func Imag64[C ~complex128](c C) float64 { return imag(complex128(c)) }

// Pair32 is complex for two float32s.
func Pair32(re, im float32) complex64 { return complex(re, im) }

// Pair64 is complex for two float64s.
func Pair64(re, im float64) complex128 { return complex(re, im) }
