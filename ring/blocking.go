package ring

import "context"

// A source is the end of a queue that items come out of.
type source[T any] interface {
	TryPop() (T, bool)
	TryPopBatch([]T) int
	drained() bool // closed, and no item is left or on its way
}

// A sink is the end of a queue that items go into.
type sink[T any] interface {
	TryPush(T) bool
	TryPushBatch([]T) int
	isClosed() bool
}

// ends holds the sleepers of a queue.
type ends struct {
	consumers waitList
	producers waitList
}

// A gauge is what any goroutine may ask of a queue.
type gauge interface {
	Len() int
	Cap() int
	isClosed() bool
}

func (e *ends) init(q gauge) {
	e.consumers.init(func() bool { return q.Len() > 0 || q.isClosed() })
	e.producers.init(func() bool { return q.Len() < q.Cap() || q.isClosed() })
}

func (e *ends) notifyBoth() {
	e.consumers.notify()
	e.producers.notify()
}

// await waits until try succeeds, over reports that it never will, or ctx ends.
func await(ctx context.Context, w *waitList, try, over func() bool) error {
	if over() {
		return ErrClosed
	}
	ok := false
	err := w.until(ctx, func() bool {
		ok = try()
		return ok || over()
	})
	if err == nil && !ok {
		return ErrClosed
	}
	return err
}

func awaitPush[T any](ctx context.Context, w *waitList, q sink[T], v T) error {
	return await(ctx, w, func() bool { return q.TryPush(v) }, q.isClosed)
}

func awaitPop[T any](ctx context.Context, w *waitList, q source[T]) (v T, err error) {
	err = await(ctx, w, func() (ok bool) {
		v, ok = q.TryPop()
		return ok
	}, q.drained)
	return v, err
}

func pushBatch[T any](ctx context.Context, w *waitList, q sink[T], items []T) (n int, err error) {
	try := func() bool {
		pushed := q.TryPushBatch(items[n:])
		n += pushed
		return pushed > 0
	}
	for n < len(items) && err == nil {
		if !try() {
			err = await(ctx, w, try, q.isClosed)
		}
	}
	return n, err
}

func popBatch[T any](ctx context.Context, w *waitList, q source[T], buf []T) (n int, err error) {
	try := func() bool {
		n = q.TryPopBatch(buf)
		return n > 0
	}
	if len(buf) > 0 && !try() {
		err = await(ctx, w, try, q.drained)
	}
	return n, err
}
