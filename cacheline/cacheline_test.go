package cacheline

import (
	"math"
	"runtime"
	"strings"
	"testing"
	"unsafe"
	"weak"
)

func checkSlices[T any](t *testing.T) {
	t.Helper()
	elem := int(unsafe.Sizeof(*new(T)))
	for n := 1; n*elem < 3*largeObject; n += 1 + n/9 {
		for range 3 {
			s := MakeSlice[T](n)
			if len(s) != n || cap(s) != n || !aligned(unsafe.Pointer(&s[0])) {
				t.Fatalf("MakeSlice[%T](%d): len %d, cap %d, at %p", s[0], n, len(s), cap(s), s)
			}
		}
	}
}

func TestEverySizeIsAligned(t *testing.T) {
	checkSlices[byte](t)
	checkSlices[[3]byte](t)
	checkSlices[int64](t)
	checkSlices[*int](t)
	checkSlices[string](t)
	checkSlices[[]int](t)
	checkSlices[[16]*int](t)
	checkSlices[[75]*int](t)
	checkSlices[Padded[error]](t)
}

func TestNewSharesNoLine(t *testing.T) {
	owned := map[uintptr]bool{}
	var keep []*int64
	for range 1000 {
		p := New[int64]()
		owned[uintptr(unsafe.Pointer(p))/Size] = true
		keep = append(keep, p, new(int64))
	}
	if len(owned) != 1000 {
		t.Errorf("1000 objects lie on %d lines", len(owned))
	}
	for i := 1; i < len(keep); i += 2 {
		if owned[uintptr(unsafe.Pointer(keep[i]))/Size] {
			t.Fatalf("an ordinary object at %p shares a line with one from New", keep[i])
		}
	}
}

func TestCollectorSeesPointers(t *testing.T) {
	for _, n := range []int{1, 64, 100, 1000, 5000} {
		s := MakeSlice[*[64]byte](n)
		s[0], s[n-1] = new([64]byte), new([64]byte)
		first, last := weak.Make(s[0]), weak.Make(s[n-1])
		runtime.GC()
		if first.Value() == nil || last.Value() == nil {
			t.Errorf("an element of %d was collected while in use", n)
		}
		runtime.KeepAlive(s)
	}
}

func TestSmallRequestsStaySmall(t *testing.T) {
	const n = 100
	New[[100]*int]()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range n {
		New[[100]*int]()
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / n; each > 2048 {
		t.Errorf("an object of 100 pointers took %d bytes", each)
	}
}

func TestEmptyAndBadLengths(t *testing.T) {
	if New[struct{}]() == nil || len(MakeSlice[int](0)) != 0 || len(MakeSlice[struct{}](5)) != 5 {
		t.Error("an empty allocation has the wrong shape")
	}
	for _, n := range []int{-1, math.MaxInt} {
		func() {
			defer func() {
				if msg, _ := recover().(string); !strings.Contains(msg, "length out of range") {
					t.Errorf("MakeSlice(%d) panicked with %q", n, msg)
				}
			}()
			MakeSlice[int](n)
		}()
	}
}

func TestAtomicsTakeTwoLines(t *testing.T) {
	for i, size := range []uintptr{
		unsafe.Sizeof(Bool{}), unsafe.Sizeof(Int32{}), unsafe.Sizeof(Int64{}), unsafe.Sizeof(Uint32{}),
		unsafe.Sizeof(Uint64{}), unsafe.Sizeof(Uintptr{}), unsafe.Sizeof(Value{}), unsafe.Sizeof(Pointer[int]{}),
	} {
		if size != 2*Size {
			t.Errorf("type %d takes %d bytes, want %d", i, size, 2*Size)
		}
	}
}
