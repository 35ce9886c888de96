// Package ring provides bounded first-in, first-out queues that take no lock,
// and a barrier that puts out-of-order items back in order.
//
// Pick the queue by how many goroutines use each end at once:
//
//	[SPSC]  one producer, one consumer: the fastest
//	[MPSC]  any producers, one consumer
//	[MPMC]  any producers, any consumers
//
// "One" means one at a time: the role may pass to another goroutine through
// any synchronization, such as a mutex.
//
// # Calls
//
// The three queues have the same methods. The Try calls never wait. Push and
// Pop spin for a few microseconds while that has been paying off, then sleep:
// an idle queue uses no CPU. Their context bounds only the waiting, so a call
// that can succeed at once does so even if its context has ended. The Batch
// calls move many items for the price of one.
//
// Any goroutine may call Close. After it, pushes fail, and pops return every item
// that was accepted and then [ErrClosed].
//
// # Guarantees
//
// A queue holds exactly the capacity that it was made with, from 1 to 2^29, and
// keeps no popped item alive.
//
// Successful calls are linearizable. A Try call may fail while
// another call is under way: a producer that has taken a place but not yet
// filled it hides the items behind it. It cannot be preempted there, except with
// the purego build tag.
//
// Sleepers are woken in the order in which they came. Running goroutines can
// overtake one for half a millisecond, and after that it is served first.
//
// In the terms of the Go memory model, a push is synchronized before the pop
// that returns its item.
//
// On amd64, items are published with plain stores, which that architecture keeps
// in order. The race detector, the purego build tag and other architectures use
// sync/atomic throughout.
//
// # The barrier
//
// Workers push items to a [Barrier] with the numbers 0, 1, 2 and so on, in any
// order, and one consumer pops them in numerical order. Every number must arrive,
// so push a marker for work that failed.
//
// # When a channel is the better choice
//
// Use a channel to wait on several sources with select, to hand an item over
// without a buffer, or below about a million items a second, where its cost
// does not show. No single queue scales with the cores, because all producers
// must agree on an order: when many of them contend, push batches, or give each
// one a queue of its own.
//
// A queue gains by moving many items for each sleep. Where every item costs one, as
// with a request and its reply, or a capacity of one, it has 0.7 to 0.8 times a
// channel's speed: it sleeps on a channel itself, and moves the item as well. It
// also takes about 2 KB.
//
// With eight goroutines or more at each end of an MPMC, xsync's queue in a loop that
// yields can be faster: 12 ns an item against 21 with 256 a side. It pays neither
// to wake sleepers nor to keep a push from being preempted.
package ring
