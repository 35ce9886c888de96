// Sections has functions that call inside while they hold something, and outside
// when they do not.
package main

import "sync"

type T struct {
	mu, other    sync.Mutex
	slots, queue chan struct{}
}

//go:noinline
func inside() {}

//go:noinline
func outside() {}

//go:noinline
func plain(t *T, early bool) {
	outside()
	t.mu.Lock()
	if early {
		t.mu.Unlock()
		outside()
		return
	}
	inside()
	t.mu.Unlock()
	outside()
}

//go:noinline
func deferred(t *T) {
	outside()
	t.mu.Lock()
	defer t.mu.Unlock()
	inside()
}

//go:noinline
func nested(t *T) {
	t.mu.Lock()
	t.other.Lock()
	t.other.Unlock()
	inside()
	t.mu.Unlock()
	outside()
}

//go:noinline
func semaphore(t *T) {
	t.slots <- struct{}{}
	<-t.queue
	inside()
	<-t.slots
	outside()
}

//go:noinline
func (t *T) acquire() { t.slots <- struct{}{} }

//go:noinline
func (t *T) release() { <-t.slots }

//go:noinline
func wrapped(t *T) {
	outside()
	t.acquire()
	inside()
	t.release()
	outside()
}

//go:noinline
func queued(t *T) {
	t.queue <- struct{}{}
	inside()
}

func main() {
	t := new(T)
	plain(t, t.slots == nil)
	deferred(t)
	nested(t)
	semaphore(t)
	wrapped(t)
	queued(t)
}
