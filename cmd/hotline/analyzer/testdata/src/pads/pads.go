package pads

import (
	"structs"
	"sync"
	"sync/atomic"
	"unsafe"
)

const cacheLine = 64

type short struct {
	n atomic.Int64
	_ [32]byte // want `short is 40 bytes, not a multiple of 64`
}

// grown is padded to a cache line.
type grown struct {
	hits, misses int64
	_            [56]byte // want `should round grown to whole 64-byte cache lines, but makes it 72 bytes`
}

type wrongUnit struct {
	head uint64
	// against false sharing
	_    [8]byte // want `does not separate head \(offset 0\) from tail \(offset 16\).*48 more bytes`
	tail uint64
}

// wide avoids false sharing on 128-byte lines.
type wide struct {
	a atomic.Int64
	_ [56]byte // want `can share a 128-byte cache line`
	b atomic.Int64
}

type full struct{ a [8]atomic.Int64 }

// A last field of size zero makes the compiler add a word.
type emptyTail struct {
	full
	_ [(cacheLine - unsafe.Sizeof(full{})%cacheLine) % cacheLine]byte // want `emptyTail is 72 bytes`
}

type sorted struct {
	buf  []int
	_    [64]byte // want `these 2 pads are next to each other, so they do not separate head from tail`
	_    [64]byte
	head atomic.Uint64
	tail atomic.Uint64
}

type cacheLinePad struct{ _ [64]byte }

type indirect struct {
	a int64
	_ *cacheLinePad // want `this pad is a pointer`
	b int64
}

var (
	in  atomic.Int64
	_   [56]byte // want `a blank variable takes no memory`
	out atomic.Int64
)

// Its size class would hide the shortfall, but not in a slice.
type element struct {
	mu sync.Mutex
	_  [48]byte // want `element is 56 bytes`
}

var elements []element

// The rest is sound, or no business of this check.

type inSizeClass struct {
	mu sync.Mutex
	_  [48]byte
}

type exact struct {
	mu sync.Mutex
	m  map[int]int
	_  [48]byte // pad to a cache line
}

type generous struct {
	mu sync.RWMutex
	_  [64]byte // prevents false sharing
}

type ring struct {
	_    cacheLinePad
	head atomic.Uint64
	_    [56]byte
	tail atomic.Uint64
	_    [56]byte
	buf  []int
}

type doubled struct {
	a atomic.Int64
	_ cacheLinePad
	_ cacheLinePad
	b atomic.Int64
}

type wire struct {
	kind uint32
	_    [36]byte
	size uint64
}

type mapped struct {
	_    structs.HostLayout
	head atomic.Uint32
	_    [28]byte
	tail atomic.Uint32
}

type hmac struct {
	mu  sync.Mutex
	pad [32]byte
}

func (h *hmac) first() byte { return h.pad[0] }

type generic[T any] struct {
	v T
	_ [40]byte // against false sharing
}

// exact must stay one cache line.
var _ [cacheLine - unsafe.Sizeof(int64(0))]byte

type excused struct {
	n atomic.Int64
	//hotline:ignore two to a line is the trade that we want
	_ [24]byte
}
