// Package shardmap provides a typed concurrent hash map whose reads take no
// lock and write no shared memory, which is the cure for a hot lock around a Go
// map. [Map] has all of [sync.Map]'s methods, and Compute, Len and iterators.
// [Replicated] keeps a copy on each NUMA node, for data that is mostly read.
//
// A Go map behind a mutex is the better choice when nobody waits for the mutex,
// when several keys must change together, or when there are very many small
// maps. A Go map alone is better for data that never changes once it is shared.
package shardmap
