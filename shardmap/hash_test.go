package shardmap

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unsafe"
)

// overflowShare returns the share of n keys that would miss their group's slots
// in a full table, and the share that would share a tag with an earlier key.
func overflowShare[K comparable](n int, key func(int) K) (overflow, sameTag float64) {
	h, l := newHasher[K](), layout{groups: uint64(n / 5)}
	type place struct {
		group uint64
		tag   tag
	}
	sizes, tags := make([]int, l.groups), map[place]bool{}
	for i := range n {
		hash := hashKey(&h, key(i))
		if sizes[l.index(hash)]++; sizes[l.index(hash)] > flatSlots {
			overflow++
		}
		tags[place{l.index(hash), tagOf(hash)}] = true
	}
	return overflow / float64(n), 1 - float64(len(tags))/float64(n)
}

func checkSpread[K comparable](t *testing.T, name string, key func(int) K) {
	t.Helper()
	// A random function gives 5.1% and 1.9%.
	if overflow, sameTag := overflowShare(4000, key); overflow > 0.10 || sameTag > 0.05 {
		t.Errorf("%s: %.1f%% of keys overflow, and %.1f%% repeat a tag", name, 100*overflow, 100*sameTag)
	}
}

func TestPatternedKeysSpread(t *testing.T) {
	for shift := 0; shift <= 52; shift += 4 {
		checkSpread(t, fmt.Sprint("shift ", shift), func(i int) uint64 { return uint64(i) << shift })
	}
	for _, stride := range []int{1000, 6765, 46368, 1<<16 + 1} {
		checkSpread(t, fmt.Sprint("stride ", stride), func(i int) int { return i * stride })
	}
	type route struct {
		method, path string
		port         int
	}
	checkSpread(t, "two strings", func(i int) route { return route{fmt.Sprint(i / 64), fmt.Sprint(i % 64), 80} })
	checkSpread(t, "strings and a word", func(i int) route { return route{"GET", "/index.html", i} })
	checkSpread(t, "grid", func(i int) [2]int { return [2]int{i / 64, i % 64} })
	checkSpread(t, "one word of three", func(i int) [3]int { return [3]int{1: i} })
	for _, pad := range []int{0, 3, 4, 10, 13, 28, 29, 50, 61, 100, 180, 300} {
		x := strings.Repeat("x", pad)
		checkSpread(t, fmt.Sprint("prefix ", pad), func(i int) string { return fmt.Sprint(x, i) })
		checkSpread(t, fmt.Sprint("suffix ", pad), func(i int) string { return fmt.Sprintf("%04d%s", i, x) })
		checkSpread(t, fmt.Sprint("middle ", pad), func(i int) string { return fmt.Sprint(x[:pad/2], i, x[pad/2:]) })
	}
}

func TestEveryByteOfAStringCounts(t *testing.T) {
	h := newHasher[string]()
	seen := map[uint64]string{}
	for n := range 230 {
		plain := strings.Repeat("a", n)
		for i := -1; i < n; i++ {
			s := plain
			if i >= 0 {
				s = plain[:i] + "b" + plain[i+1:]
			}
			if other, clash := seen[hashKey(&h, s)]; clash {
				t.Fatalf("%q and %q hash alike", s, other)
			}
			seen[hashKey(&h, s)] = s
			a, b := stringAt(unsafe.Pointer(&plain)), stringAt(unsafe.Pointer(&s))
			if a.isMedium() && (a.sameEven(b.p) && a.sameOdd(b.p)) != (s == plain) {
				t.Fatalf("%q and %q are compared wrongly", s, plain)
			}
		}
	}
}

// The tests of overflow lists rely on this.
func TestCrowdedMapCollides(t *testing.T) {
	h := &crowded[int]().table.Load().hasher
	if hashKey(h, collidingKeys.encode(1)) != hashKey(h, collidingKeys.encode(599)) {
		t.Error("collidingKeys do not collide")
	}
}

func TestOnlyPlainKeysAreHashedAsBytes(t *testing.T) {
	type padded struct {
		a byte
		b int32
	}
	for i, c := range []struct{ got, want keyKind }{
		{newHasher[time.Month]().kind, wordKey},
		{newHasher[struct{ id uint32 }]().kind, wordKey},
		{newHasher[[3]byte]().kind, plainKey},
		{newHasher[struct{ x, y *int }]().kind, plainKey},
		{newHasher[float64]().kind, otherKey},
		{newHasher[[2]padded]().kind, otherKey},
		{newHasher[struct{ a, _ int }]().kind, otherKey},
		{newHasher[struct{ s string }]().kind, mixedKey},
		{newHasher[struct {
			s string
			f float64
		}]().kind, otherKey},
		{newHasher[any]().kind, otherKey},
	} {
		if c.got != c.want {
			t.Errorf("case %d has kind %d, want %d", i, c.got, c.want)
		}
	}
	_ = padded{a: 0, b: 0}
}

// The read paths compute a group's size for themselves.
func checkGroupSize[K comparable, V any](t *testing.T) {
	t.Helper()
	size, stride := groupSize(unsafe.Sizeof(entry[K, V]{})), New[K, V]().firstTable().stride
	if size != stride {
		t.Errorf("groups of %T are %d bytes apart, and readers expect %d", entry[K, V]{}, stride, size)
	}
}

func TestGroupSizes(t *testing.T) {
	checkGroupSize[struct{}, struct{}](t)
	checkGroupSize[byte, struct{}](t)
	checkGroupSize[[13]byte, uint16](t)
	checkGroupSize[int, int](t)
	checkGroupSize[[23]byte, bool](t)
	checkGroupSize[string, int](t)
	checkGroupSize[string, any](t)
	checkGroupSize[string, []byte](t)
}
