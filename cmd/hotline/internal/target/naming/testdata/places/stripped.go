package main

import "sync/atomic"

// drive is the caller from which a stripped program's functions learn their
// parameters' types.
//
//go:noinline
func (t *T) drive() {
	store(t)
	inlinedAtomic(t)
	rawAtomic(t)
	readLock(t)
	calledLock(t)
	pointerLock(t)
	element(t, opaque())
	arrayElement(t, opaque())
	embeddedMutex(t, opaque())
	embeddedField(t)
	anonymous(t)
	mapValue(t)
	atomicPointer(t)
	passedDown(t)
	returned(t)
	outerIsDead(t)
	list(t)
	ranged(t)
	section(t)
	deferred(&t.shards[0])
	earlyExit(&t.shards[0])
}

type handle struct {
	id int
	t  *T
}

//go:noinline
func (h handle) touch() { h.t.raw = 1 }

//go:noinline
func valueReceiver(h handle) { h.touch() } // writes main.T.raw

//go:noinline
func newInner() *inner { return new(inner) }

//go:noinline
func constructed() { newInner().b.Add(1) } // writes main.inner.b

//go:noinline
func made(n int) []shard { s := make([]shard, n); s[opaque()].count = 1; return s } // writes main.shard.count

//go:noinline
func heapClosure() func() { // writes main.inner.a
	in := newInner()
	return func() { in.a.Add(1) }
}

//go:noinline
func call(f func()) { f() }

//go:noinline
func stackClosure() { // writes main.inner.b
	in := newInner()
	call(func() { in.b.Add(1) })
}

var shared = newInner()

//go:noinline
func globalPointer() { shared.b.Add(1) } // writes main.inner.b

type tally struct{ n atomic.Int64 }

func (t *tally) add() { t.n.Add(1) }

//go:noinline
func inlinedMethod(t *tally) { t.add() } // writes main.tally.n

type proxy struct {
	own    atomic.Int64
	target *atomic.Int64
}

func (p *proxy) forward() { p.target.Add(1) }

// Its atomic is at the same offset, and of the same type, as the receiver's first field.
//
//go:noinline
func inlinedElsewhere(p *proxy) { p.forward() } // writes main.proxy.target; stripped, nothing that has a name

type request struct {
	_ [4]int
	t *inner
}

//go:noinline
func (r *request) finish() { r.t.a.Add(1) }

//go:noinline
func inCallersFrame() { r := request{t: newInner()}; r.finish() } // writes main.inner.a

// Box[*inner] and Box[*T] share their code, so the result's type is unknown.
//
//go:noinline
func sharedShape(b *Box[*inner]) { b.Get().b.Add(1) } // writes main.Box.gets

var more = []any{
	(*T).drive, valueReceiver, constructed, made, heapClosure, stackClosure, globalPointer, inlinedMethod,
	inlinedElsewhere, inCallersFrame, sharedShape,
}
