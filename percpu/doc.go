// Package percpu spreads one hot value over the processors, which is the cure
// for true sharing: a [Counter], a sharded [Value], and an [RWMutex] whose
// readers share no cache line.
//
// A processor here is one of the scheduler's GOMAXPROCS Ps. Zero values are
// ready to use, GOMAXPROCS may change at any time, and the caller's code never
// runs with preemption off. With the purego build tag the package uses no
// linkname, and is slower.
//
// # Memory
//
// A Counter or an RWMutex takes 64 bytes, and a Value about 500, until several
// processors use it at 100,000 calls a second or more. From then on it also takes
// 128 bytes or more per processor. Under hotline's model engine, which has no real
// time, any use by several processors is enough.
//
// # When the standard library is the better choice
//
// Each type makes the common operation cheap by making the rare one visit every
// processor. Use sync/atomic for IDs, limits and reference counts, which need the
// total at each add, and for large arrays of quiet counters: 100,000 Counters are
// eight times the memory, and adding to them takes twice as long, or four times if
// the cache is crowded. Use [sync.Mutex] for data that cannot be merged, or is
// read as often as it is written.
//
// Use [sync.RWMutex] if one call in a hundred or more is a write and the lock
// guards next to no work. It then runs one goroutine at a time, and an RWMutex,
// which takes one more locked instruction for each write, has 0.7 to 0.8 times its
// speed.
package percpu
