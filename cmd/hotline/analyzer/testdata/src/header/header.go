package header

import "sync"

type leading struct {
	_  [48]byte
	mu sync.Mutex
	m  map[int]int
}

// bucket is exactly one cache line.
type bucket struct {
	mu    sync.Mutex
	slots [7]*int
}

// The header pushes only padding over the edge.
type trailing struct {
	mu sync.Mutex
	m  map[int]int
	_  [48]byte
}

type scalar struct {
	_  [48]byte
	mu sync.Mutex
	n  int
}

type table struct{ shards [16]leading }

func allocate(n int) []any {
	return []any{
		make([]leading, 16),   // want `this slice begins after an 8-byte malloc header, so the end of each leading`
		make([]leading, 0, 9), // want `this slice begins`
		make([]bucket, n),     // want `with 9 to 511 elements, this slice`
		new([32]leading),      // want `this object begins`
		&table{},              // want `this object begins`

		make([]leading, 8),
		make([]leading, 512),
		make([]*leading, 100),
		make([]trailing, n),
		make([]scalar, n),
		new(leading),
		new([]leading),
		&[]leading{},
	}
}
