// Package tracing gives each span of a request a unique ID.
package tracing

import "sync/atomic"

// A Tracer numbers the spans of a whole process.
type Tracer struct {
	issued atomic.Uint64
}

// A Worker starts spans on behalf of one goroutine.
type Worker struct {
	tracer      *Tracer
	last, limit uint64 // the reserved block of IDs
}

func (w *Worker) nextID() uint64 {
	const block = 4096
	if w.last == w.limit {
		w.limit = w.tracer.issued.Add(block)
		w.last = w.limit - block
	}
	w.last++
	return w.last
}

// StartSpan appends a new span's header to dst.
func (w *Worker) StartSpan(dst []byte, name string) []byte {
	id := w.nextID() * 0x9e3779b97f4a7c15 // odd, so IDs stay unique
	dst = append(dst, name...)
	for shift := 60; shift >= 0; shift -= 4 {
		dst = append(dst, "0123456789abcdef"[id>>shift&15])
	}
	var check byte
	for _, c := range dst {
		check = check*31 + c
	}
	return append(dst, check)
}
