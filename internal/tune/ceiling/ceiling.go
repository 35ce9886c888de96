// Package ceiling tells whoever sizes a pool by GOMAXPROCS how high a running
// search may take it.
//
// A trial lasts too short a time for a pool to follow. One that shrank with the
// setting could not use the Ps that a trial adds, which would then never win.
package ceiling

import (
	"runtime"
	"sync/atomic"
)

var bound atomic.Int64

// Set records the search's upper bound, or 0 when there is no search.
func Set(procs int) { bound.Store(int64(procs)) }

// Procs returns GOMAXPROCS, or the search's upper bound if that is higher.
func Procs() int { return max(runtime.GOMAXPROCS(0), int(bound.Load())) }
