package layout_test

import (
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/layout"
)

// The allocator's behaviour is no promise of Go's, so ask the one that is running.
func TestAgreesWithAllocator(t *testing.T) {
	const word, line = strconv.IntSize / 8, 128
	for _, elem := range []reflect.Type{reflect.TypeFor[uintptr](), reflect.TypeFor[*int]()} {
		for n := 1; n*word < 40_000; n += 1 + n/16 {
			a := layout.Allocate(int64(n*word), elem.Kind() == reflect.Pointer, word)
			if a.Tiny {
				continue // -race turns the packing off
			}
			starts := a.Starts(line)
			for range 20 {
				if at := int64(reflect.New(reflect.ArrayOf(n, elem)).Pointer() % line); !slices.Contains(starts, at) {
					t.Fatalf("[%d]%s begins at %d in a line, not at one of %v", n, elem, at, starts)
				}
			}
		}
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	for _, class := range stats.BySize[1:] {
		size := int64(class.Size)
		if size >= 16 && (layout.Allocate(size, false, word).Slot != size || layout.Allocate(size-7, true, 1<<10).Slot != size) {
			t.Errorf("size class %d is missing", size)
		}
	}
}

func TestPerLine(t *testing.T) {
	for _, c := range []struct {
		size     int64
		pointers bool
		want     int
	}{{0, false, 0}, {1, false, 64}, {8, false, 8}, {12, false, 4}, {24, true, 4}, {32, true, 2}, {48, true, 2}, {56, true, 1}, {72, true, 2}, {1024, true, 1}, {1 << 40, false, 1}} {
		if got := layout.Allocate(c.size, c.pointers, 8).PerLine(64, 0, c.size); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

var sample = &layout.Type{Name: "p.T", Arch: "amd64", Size: 80, Align: 8, Pointers: true, Fields: []layout.Field{
	{Name: "ok", Type: "bool", Offset: 0, Size: 1},
	{Name: "names", Type: "[4]string", Offset: 8, Size: 64},
	{Name: "n", Type: "int32", Offset: 72, Size: 4},
}}

func TestText(t *testing.T) {
	var got strings.Builder
	if err := sample.WriteText(&got, 64); err != nil {
		t.Fatal(err)
	}
	if d := cmp.Diff(`p.T on amd64: 80 bytes, aligned to 8, 11 in holes

  offset    size  field   type
  -- line 0: bytes 0-63 --
       0       1  ok      bool
       1       7  (hole)
       8      64  names   [4]string  (runs into line 1)
  -- line 1: bytes 64-127 --
      72       4  n       int32
      76       4  (hole)

On the heap it is in size class 80.
Up to 2 objects share a 64-byte line.
One can begin at 4 places in a line; the drawing assumes the start.
`, got.String()); d != "" {
		t.Error(d)
	}
}

func TestJSON(t *testing.T) {
	var got strings.Builder
	if err := sample.WriteJSON(&got, 64); err != nil {
		t.Fatal(err)
	}
	if d := cmp.Diff(`{"schema":1,"type":"p.T","arch":"amd64","size":80,"align":8,"pointers":true,"line":64,"fields":[`+
		`{"name":"ok","type":"bool","offset":0,"size":1,"first_line":0,"last_line":0},`+
		`{"name":"names","type":"[4]string","offset":8,"size":64,"first_line":0,"last_line":1},`+
		`{"name":"n","type":"int32","offset":72,"size":4,"first_line":1,"last_line":1}],`+
		`"holes":[{"offset":1,"size":7},{"offset":76,"size":4}],"size_class":80,"malloc_header":0,"starts":[0,16,32,48],"objects_per_line":2}`,
		strings.Join(strings.Fields(got.String()), "")); d != "" {
		t.Error(d)
	}
}
