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
// Each processor keeps about 64 objects, or up to 1,024 if it gets so many at a
// time, but of large ones only 256 KiB. The surplus moves in batches through a
// shared depot, so one goroutine can get what another puts. GOMAXPROCS may change
// at any time.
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
// nanoseconds a call, a bound, hooks and statistics do not matter. On some
// processors a lone Get and Put is no faster here: on AMD's Zen 3, turning
// preemption off and on, which both pools do, is 2.9 ns of the 6.5 that either takes.
//
// Ask Buffers for the size that you will need. A slice that append has outgrown is
// dropped, so its growth is paid for every time: 5 µs to go from 1 KiB to 5 KB,
// against 0.1 µs with a sync.Pool that keeps the grown slice.
package pool
