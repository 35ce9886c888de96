// Package cacheline keeps data that different cores write on different cache
// lines, which is the cure for false sharing.
//
// Put a [Pad] between the fields of a struct, replace a sync/atomic type with
// its namesake here, or allocate with [New] and [MakeSlice]. Package
// [github.com/hotline-go/hotline/cacheline/cachelinetest] keeps a layout from
// regressing.
//
// Padding costs memory and cache. Plain fields and sync/atomic are the better
// choice for data that is rarely written, or that is always used together, such
// as a mutex and what it guards. Padding does nothing for one word that many
// cores write: see [github.com/hotline-go/hotline/percpu].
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
