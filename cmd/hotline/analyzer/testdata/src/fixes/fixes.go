package fixes

import (
	"sync"
	"sync/atomic"
)

// counter has a comment that must stay attached.
//
//go:align 64 // want `go:align`
type counter struct {
	n atomic.Int64
	_ [4]uint64 // want `40 bytes`
}

//hotline:isolate head from tail
type queue struct { // want `broken`
	head int64
	tail int64
}

var start = queue{1, 2}

type shard struct {
	_  [48]byte
	mu sync.Mutex
	m  map[int]int
}

var shards = make([]shard, 32) // want `malloc header`

func count(n int) (total int) {
	counts := make([]int, 4)
	for w := range counts {
		go func() {
			for range n {
				counts[w]++ // want `counts`
			}
		}()
	}
	for _, c := range counts {
		total += c
	}
	return total
}
