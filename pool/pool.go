package pool

import (
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/inline"
)

// A Pool holds idle objects of type T. Make one with [New]. It is safe for
// concurrent use.
type Pool[T any] struct {
	hooks hooks[*T]
	store store
}

// New returns an empty pool. It panics if a hook does not take a *T.
func New[T any](options ...Option) *Pool[T] {
	c := configure(options)
	p := cacheline.New[Pool[T]]()
	p.hooks = hooksOf[*T](c)
	var free func(unsafe.Pointer)
	if p.hooks.free != nil {
		free = func(x unsafe.Pointer) { p.hooks.free((*T)(x)) }
	}
	var zero *T
	lines := (max(int(unsafe.Sizeof(*zero)), 1) + cacheline.Size - 1) / cacheline.Size
	p.store.init(lines*cacheline.Size, newBudget(c), c.debug, free)
	return p
}

// Get returns an idle object as it was put, or else a new, zero one.
func (p *Pool[T]) Get() (x *T) {
	inline.Do(func() {
		x = (*T)(p.store.fastGet())
		if x == nil || p.hooks.reuse != nil {
			x = p.prepare(x)
		}
	})
	return x
}

// prepare runs the hook on a reused object x, or allocates one if x is nil.
func (p *Pool[T]) prepare(x *T) *T {
	if x == nil {
		return p.alloc()
	}
	p.hooks.reuse(x)
	return x
}

func (p *Pool[T]) alloc() *T {
	var x *T
	if unsafe.Sizeof(*x) == 0 { // Debug needs each object to have its own address
		x = (*T)(unsafe.Pointer(cacheline.New[byte]()))
	} else {
		x = cacheline.New[T]()
	}
	if p.hooks.alloc != nil {
		p.hooks.alloc(x)
	}
	return x
}

// Put gives x to the pool. The caller must not use x afterwards. Put ignores
// nil, and drops an object that does not start a cache line, as one that did not
// come from Get may not.
func (p *Pool[T]) Put(x *T) { p.store.fastPut(unsafe.Pointer(x)) }

// Stats returns the pool's counts.
func (p *Pool[T]) Stats() Stats { return p.store.stats() }

// Drain lets go of every idle object now, and returns when their OnFree hooks
// have. It runs a garbage collection, so it is for shutdown and tests. The pool
// can still be used.
func (p *Pool[T]) Drain() { drain(&p.store) }
