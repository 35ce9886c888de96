package cacheline

// Size is the distance in bytes to keep between data that different cores
// write. It is 128 on amd64, whose 64-byte lines may be fetched in pairs, and
// on arm64 and ppc64; 256 on s390x; and 64 elsewhere.
const Size = size

// Pad, as a blank field, keeps the fields before it and the fields after it on
// different lines, wherever the struct is placed.
type Pad struct{ _ [Size]byte }

// Padded holds a value that shares no line with anything else, wherever it is
// placed: in a struct, in a slice or in a global.
type Padded[T any] struct {
	_     Pad
	Value T
	_     Pad
}
