// Package dep has a name that its import path hides.
package dep

import "sync/atomic"

type Meter struct{ marks atomic.Int64 }

//go:noinline
func (m *Meter) Mark() { m.marks.Add(1) }
