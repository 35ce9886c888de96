package flame

import (
	"slices"
	"testing"
)

func TestNew(t *testing.T) {
	labels := []Label{{Text: "main"}, {Text: "light"}, {Text: "heavy"}}
	stacks := []Stack{{[]int32{0, 1}, 2}, {[]int32{0, 2, 2}, 5}, {[]int32{0, 2}, 1}, {nil, 1}}
	for _, tc := range []struct {
		size  int
		boxes []int64
		cut   int64
	}{
		{1000, []int64{0, 0, 9, 1, 1, 8, 2, 2, 6, 2, 3, 5, 3, 2, 2}, 0},
		{100, []int64{0, 0, 9, 1, 1, 8, 2, 2, 6}, 5},
	} {
		if g := New(stacks, labels, "us", tc.size); !slices.Equal(g.Boxes, tc.boxes) || g.Cut != tc.cut || g.Labels[2].Text != "heavy" {
			t.Errorf("in %d bytes: %+v, want %v and a cut at %d", tc.size, g, tc.boxes, tc.cut)
		}
	}
	if g := New([]Stack{{[]int32{0}, 0}}, labels, "us", 1000); g != nil {
		t.Errorf("no weight gave %+v", g)
	}
}
