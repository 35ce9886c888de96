package cachelinetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cacheline"
)

type inner struct{ x, y int32 }

type remote struct{ far int }

type sample struct {
	a    int32
	_    [cacheline.Size - 8]byte
	near int32
	_    cacheline.Pad
	inner
	hits, misses cacheline.Int64
	shards       [2]cacheline.Int64
	empty        struct{}
	*remote
}

// The fields are otherwise used only by name.
var _ = sample{a: 0, near: 0, hits: cacheline.Int64{}, misses: cacheline.Int64{}, inner: inner{x: 0, y: 0}, shards: [2]cacheline.Int64{}, empty: struct{}{}, remote: &remote{far: 0}}

type recorder struct {
	testing.TB
	message string
}

func (r *recorder) Error(args ...any) { r.message = fmt.Sprint(args...) }

func TestApart(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{"near", "x", ""},
		{"inner.y", "a", ""},
		{"hits", "misses", ""},
		{"y", "hits", ""},
		{"misses", "shards", ""},
		{"a", "near", "or 4 more bytes"},
		{"y", "x", "can share a cache line"},
		{"inner", "y", "overlap"},
		{"a", "typo", "has no field typo"},
		{"a.b", "x", "int32 is not a struct"},
		{"a", "far", "behind a pointer"},
		{"a", "empty", "holds no data"},
	} {
		r := &recorder{TB: t}
		Apart[sample](r, c.a, c.b)
		if (r.message == "") != (c.want == "") || !strings.Contains(r.message, c.want) {
			t.Errorf("Apart(%s, %s) reported %q, want %q", c.a, c.b, r.message, c.want)
		}
	}
}
