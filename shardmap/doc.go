// Package shardmap provides a typed concurrent hash map whose reads take no
// lock and write no shared memory, which is the cure for a hot lock around a Go
// map. [Map] has all of [sync.Map]'s methods, and Compute, Len and iterators.
// [Replicated] keeps a copy on each NUMA node, for data that is mostly read.
//
// # Guarantees
//
// Every operation on one key is linearizable, and so is Clear. A write is
// synchronized before any read that sees it. Len is exact when no write is under
// way. A removed key or value is not kept alive, and a map that empties frees
// all but 64 KiB of its table. Each map hashes with its own secret seeds.
//
// Iteration takes no lock, and the loop's body may call any method. It is not a
// snapshot: a key that is present throughout is visited exactly once, and any
// other key at most once. Each iteration starts at a random place.
//
// The function given to Compute or LoadOrCompute runs under a lock. It may read
// the map, but must not write to it. If it panics, the entry is unchanged.
//
// Readers never wait, and no writer starves behind another. A table of more than
// 128 KiB grows and shrinks while it is in use: a goroutine moves it, with a little
// help from each writer, and then ends. [WithCapacity] avoids that work.
//
// # How it works
//
// The table is divided into groups of seven slots, each with its own lock and
// version. A reader copies a slot, and then checks that the version has not
// changed. An entry of up to 32 bytes is stored in its slot, so a write seldom
// allocates. Larger entries are allocated. So are all entries under the race
// detector, with the purego build tag, and on architectures other than amd64 and
// arm64.
//
// # Replicas
//
// A [Replicated] has the same methods and guarantees. Reads use the copy on the
// caller's node, and writes go to every copy, one write at a time. Use it only for
// data that is mostly read and is too large for the caches.
//
// A copy's table moves to its node once it reaches 64 KiB. Entries over 32 bytes
// do not move, nor does anything that keys and values point to. A processor checks
// its node once in 256 reads. With one node, or outside Linux, there is one copy.
// The gain has not been measured on NUMA hardware.
//
// # When the standard library is the better choice
//
// A Go map behind a mutex is the better choice when nobody waits for the mutex,
// or when several keys must change together. A Go map alone is better for data that
// never changes once it is shared. A Map of a few small entries takes about 500
// bytes, and 128 more per processor once writers contend for it.
//
// To stay about as small as xsync's map, a table of entries over 16 bytes grows in
// several steps where that one doubles. Filling it with string keys therefore runs
// at 0.5 to 1 times xsync's speed, unless it was made [WithCapacity]. A value wider
// than a word is written beside the old one, so that readers need not wait: in a
// large map, that has about 0.75 times the speed of Go maps behind 64 locks.
package shardmap
