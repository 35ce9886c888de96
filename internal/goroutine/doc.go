// Package goroutine tells goroutines apart, so that a pool can know whether it
// is being called by one of its own workers.
package goroutine
