// Package webhooks signs events and delivers them in the background.
package webhooks

import (
	"crypto/sha512"
	"runtime"
	"sync"
)

// A Dispatcher delivers events.
type Dispatcher struct {
	post    func(body []byte, digest [64]byte)
	queue   chan []byte
	workers sync.WaitGroup
}

// Start returns a Dispatcher that delivers through post.
func Start(post func(body []byte, digest [64]byte)) *Dispatcher {
	d := &Dispatcher{post: post, queue: make(chan []byte, 16)}
	for range 32 * runtime.GOMAXPROCS(0) {
		d.workers.Go(d.deliver)
	}
	return d
}

// Enqueue accepts an event, and waits if the queue is full.
func (d *Dispatcher) Enqueue(body []byte) {
	d.queue <- body
}

// Drain delivers what is queued, and stops the workers.
func (d *Dispatcher) Drain() {
	close(d.queue)
	d.workers.Wait()
}

func (d *Dispatcher) deliver() {
	for body := range d.queue {
		d.post(body, sha512.Sum512(body))
	}
}
