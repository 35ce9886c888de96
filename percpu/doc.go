// Package percpu spreads one hot value over the processors, which is the cure
// for true sharing: a [Counter], a sharded [Value], and an [RWMutex] whose
// readers share no cache line.
//
// A processor here is one of the scheduler's GOMAXPROCS Ps. Zero values are
// ready to use, GOMAXPROCS may change at any time, and the caller's code never
// runs with preemption off. With the purego build tag the package uses no
// linkname, and is slower.
//
// Each type makes the common operation cheap by making the rare one visit every
// processor, and each takes a cache line or more for every processor. The
// standard library is the better choice for a value that is not contended, that
// is read as often as it is written, or of which there are many thousands.
package percpu
