// Package procpin lends the calling goroutine a small index that nobody else
// holds, for data that is kept once per processor.
//
//	id := procpin.Pin()
//	// slot id is ours alone: plain loads and stores are enough
//	procpin.Unpin(id)
//
// Everything done under an index happens before whatever its next holder does,
// and the race detector is told so.
//
// The index is normally that of the scheduler's P, with preemption off. Between
// Pin and Unpin, do not block, do not run a caller's code, and do not panic: a
// panic while pinned kills the program. GOMAXPROCS can grow, so check every
// index against the length of what it selects.
//
// With the purego build tag, no linkname is used: the index is a lock taken
// from a table, and may exceed GOMAXPROCS.
package procpin
