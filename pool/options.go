package pool

import (
	"fmt"
	"math"
	"reflect"
)

// defaultMaxBytes is the bound of a pool without the MaxBytes option.
const defaultMaxBytes = 64 << 20

// An Option configures [New] or [NewBuffers].
type Option func(*config)

type config struct {
	maxBytes, maxObjects int
	debug                bool
	alloc, reuse, free   any // each nil, or a func of what Get returns
}

func configure(options []Option) config {
	c := config{maxBytes: defaultMaxBytes, maxObjects: math.MaxInt}
	for _, o := range options {
		o(&c)
	}
	return c
}

// MaxBytes bounds the memory that a pool retains; the default is 64 MiB. An
// object counts as its size rounded up to whole cache lines, without what it
// points to. A Put that would pass the bound drops its object. MaxBytes panics
// if n is below one.
func MaxBytes(n int) Option {
	checkBound("MaxBytes", n)
	return func(c *config) { c.maxBytes = n }
}

// MaxObjects bounds the number of objects or buffers that a pool retains. It is
// the bound to use for objects that own other memory. MaxBytes still applies.
// MaxObjects panics if n is below one.
func MaxObjects(n int) Option {
	checkBound("MaxObjects", n)
	return func(c *config) { c.maxObjects = n }
}

func checkBound(option string, n int) {
	if n < 1 {
		panic(fmt.Sprintf("pool.%s: the bound is %d; it must be at least 1", option, n))
	}
}

// Debug makes Put panic when it is given an object that was put before and not
// got since, naming the place of the first Put. Every call then takes a lock.
func Debug() Option { return func(c *config) { c.debug = true } }

// OnAlloc has Get call f on each new, zero object before returning it.
// V is what Get returns: *T for a Pool[T], and []byte for Buffers.
//
// Hooks may run on many goroutines at once, and may call
// Get and Put.
func OnAlloc[V any](f func(V)) Option { return func(c *config) { c.alloc = f } }

// OnReuse has Get call f on each object that was put before: the place to reset
// it. See [OnAlloc].
func OnReuse[V any](f func(V)) Option { return func(c *config) { c.reuse = f } }

// OnFree has the pool call f on each object that it lets go of: in Put if it
// cannot keep the object, in Drain, or on a goroutine of its own when the object
// has been idle. See [OnAlloc].
func OnFree[V any](f func(V)) Option { return func(c *config) { c.free = f } }

// hooks are a pool's callbacks. Any of them may be nil.
type hooks[V any] struct{ alloc, reuse, free func(V) }

func hooksOf[V any](c config) hooks[V] {
	typed := func(option string, hook any) func(V) {
		f, ok := hook.(func(V))
		if !ok && hook != nil {
			panic(fmt.Sprintf("pool.%s: the hook is a %T; this pool needs a func(%v)", option, hook, reflect.TypeFor[V]()))
		}
		return f
	}
	return hooks[V]{typed("OnAlloc", c.alloc), typed("OnReuse", c.reuse), typed("OnFree", c.free)}
}
