//go:build !linux

package bpf

import (
	"errors"
	"fmt"
)

// A Tracer times the waits of one process.
type Tracer struct{}

// Load fails: it needs Linux.
func Load() (*Tracer, error) {
	return nil, fmt.Errorf("eBPF needs Linux: %w", errors.ErrUnsupported)
}

// Watch fails: it needs Linux.
func (*Tracer) Watch(int) error { return errors.ErrUnsupported }

// Read fails: it needs Linux.
func (*Tracer) Read() (Waits, error) { return Waits{}, errors.ErrUnsupported }

// Close does nothing.
func (*Tracer) Close() {}
