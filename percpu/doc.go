// Package percpu spreads one hot value over the processors, which is the cure
// for true sharing: a [Counter], a sharded [Value], and an [RWMutex] whose
// readers share no cache line.
//
// A processor here is one of the scheduler's GOMAXPROCS Ps. Zero values are
// ready to use, GOMAXPROCS may change at any time, and the caller's code never
// runs with preemption off. With the purego build tag the package uses no
// linkname, and is slower.
//
// # When the standard library is the better choice
//
// Each type makes the common operation cheap by making the rare one visit every
// processor. Once used, each takes about 400 bytes, and 128 more per processor.
// They are for a few hot values, not for a field of every object.
//
// Use sync/atomic for IDs, limits and reference counts, which need the total at
// each add. Use [sync.Mutex] for data that cannot be merged, or is read as often
// as it is written. Use [sync.RWMutex] if more than a few calls in a hundred
// are writes.
package percpu
