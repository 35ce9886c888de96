// Package pool reuses objects and byte buffers through free lists that are kept
// per processor, so that a Get and a Put touch no memory that another core uses.
//
// A [Pool] holds objects of one type, and [Buffers] holds byte slices by size
// class. Each pooled object starts on a cache line of its own.
//
// A processor keeps up to 64 objects. The surplus moves in batches through a
// shared depot, so objects that one goroutine gets and another puts still come
// round. A pool retains at most [MaxBytes], and gives back what it has not
// needed over a few garbage collections.
//
// In the terms of the Go memory model, a Put of x is synchronized before the Get
// that returns x.
//
// # When the standard library is the better choice
//
// Allocate plainly until a profile shows the allocator or the collector: a
// pooled object that is used after Put is a bug that no tool finds reliably.
// Use [sync.Pool] for many tiny objects, which this package pads to a cache line
// each; for objects that another package's constructor allocates; or when a few
// nanoseconds a call, a bound, hooks and statistics do not matter.
package pool
