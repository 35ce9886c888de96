//go:build purego

package procpin

import (
	"runtime"
	"sync"

	"github.com/hotline-go/hotline/cacheline"
)

// held marks the indexes that are lent out.
var held [512]cacheline.Bool

// lastUsed remembers the index that each P took last. A sync.Pool is the only
// per-P storage that the standard library offers.
var lastUsed = sync.Pool{New: func() any { return cacheline.New[int]() }}

// Pin returns an index that is the caller's alone until Unpin.
func Pin() int {
	last := lastUsed.Get().(*int)
	id := *last
	for !held[id].CompareAndSwap(false, true) {
		if id++; id == len(held) {
			id = 0
			runtime.Gosched()
		}
	}
	*last = id
	lastUsed.Put(last)
	return id
}

// Unpin gives back the index that Pin returned.
func Unpin(id int) { held[id].Store(false) }
