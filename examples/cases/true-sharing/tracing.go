// Package tracing gives each span of a request a unique ID.
package tracing

import "sync/atomic"

// A Tracer numbers the spans of a whole process.
type Tracer struct {
	issued atomic.Uint64
}

// A Worker starts spans on behalf of one goroutine.
type Worker struct {
	tracer *Tracer
}

func (w *Worker) nextID() uint64 {
	return w.tracer.issued.Add(1)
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
