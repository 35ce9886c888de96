// Package cacheline keeps data that different cores write on different cache
// lines, which is the cure for false sharing.
//
// Put a [Pad] between the fields of a struct, replace a sync/atomic type with
// its namesake here, or allocate with [New] and [MakeSlice]. Package
// [github.com/hotline-go/hotline/cacheline/cachelinetest] keeps a layout from
// regressing.
//
//	type Exchange struct {
//		rate, margin float64         // read by every request
//		settled      cacheline.Int64 // written by every request
//	}
//
// Each of the atomic types takes twice [Size] bytes.
//
// # Aligned allocation
//
// Go aligns no type to more than 8 bytes, and puts an 8-byte header before
// objects of 512 B to 32 KiB that hold pointers. So a struct whose size is a
// multiple of Size can still start in the middle of a line. New and MakeSlice
// allow for the header, and check each address before they return it.
//
// # When the standard library is the better choice
//
// Padding costs memory and cache. Plain fields and sync/atomic are the better
// choice for data that is rarely written, or that is always used together, such
// as a mutex and what it guards. Padding does nothing for one word that many
// cores write: see [github.com/hotline-go/hotline/percpu].
package cacheline
