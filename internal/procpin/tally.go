//go:build (amd64 || arm64) && !race && !purego

package procpin

import "sync/atomic"

// A Tally is a number that only the holder of an index adds to, and that anyone
// may read. It orders no other memory.
type Tally struct{ n int64 }

// Add adds delta. With one writer, and aligned words that are stored whole, it
// needs no locked instruction.
func (t *Tally) Add(delta int64) { t.n += delta }

// Load returns the number.
func (t *Tally) Load() int64 { return atomic.LoadInt64(&t.n) }
