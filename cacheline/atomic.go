package cacheline

import (
	"sync/atomic"
	"unsafe"
)

// Go aligns nothing beyond 8 bytes, so each type is padded on both sides. The
// leading pad is a whole line because the compiler's nil check loads byte 0.

// Bool is an [atomic.Bool] that shares its line with nothing.
type Bool struct {
	_ Pad
	atomic.Bool
	_ [Size - unsafe.Sizeof(atomic.Bool{})]byte
}

// Int32 is an [atomic.Int32] that shares its line with nothing.
type Int32 struct {
	_ Pad
	atomic.Int32
	_ [Size - unsafe.Sizeof(atomic.Int32{})]byte
}

// Int64 is an [atomic.Int64] that shares its line with nothing.
type Int64 struct {
	_ Pad
	atomic.Int64
	_ [Size - unsafe.Sizeof(atomic.Int64{})]byte
}

// Uint32 is an [atomic.Uint32] that shares its line with nothing.
type Uint32 struct {
	_ Pad
	atomic.Uint32
	_ [Size - unsafe.Sizeof(atomic.Uint32{})]byte
}

// Uint64 is an [atomic.Uint64] that shares its line with nothing.
type Uint64 struct {
	_ Pad
	atomic.Uint64
	_ [Size - unsafe.Sizeof(atomic.Uint64{})]byte
}

// Uintptr is an [atomic.Uintptr] that shares its line with nothing.
type Uintptr struct {
	_ Pad
	atomic.Uintptr
	_ [Size - unsafe.Sizeof(atomic.Uintptr{})]byte
}

// Value is an [atomic.Value] that shares its line with nothing.
type Value struct {
	_ Pad
	atomic.Value
	_ [Size - unsafe.Sizeof(atomic.Value{})]byte
}

// Pointer is an [atomic.Pointer] that shares its line with nothing.
type Pointer[T any] struct {
	_ Pad
	atomic.Pointer[T]
	_ [Size - unsafe.Sizeof(uintptr(0))]byte
}
