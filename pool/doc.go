// Package pool reuses objects and byte buffers through free lists that are kept
// per processor, so that a Get and a Put touch no memory that another core uses.
//
// A [Pool] holds objects of one type, and [Buffers] holds byte slices by size
// class. Each pooled object starts on a cache line of its own.
//
// An object comes back as it was put, and a buffer with its old bytes, unless an
// [OnReuse] hook resets it.
//
// # What a pool retains
//
// Each processor keeps up to 64 objects, or 256 KiB of large ones. The surplus
// moves in batches through a shared depot, so one goroutine can get what another
// puts. GOMAXPROCS may change at any time.
//
// A pool retains at most [MaxBytes]. It frees what the depot did not need between
// two garbage collections, and an unused processor's objects one collection
// later. An idle Go program collects every two minutes. Buffers larger than the
// largest size class are allocated, but never kept.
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
