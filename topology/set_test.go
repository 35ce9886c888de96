package topology

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/hotline-go/hotline/internal/testutil/seeded"
)

func TestParseSet(t *testing.T) {
	for list, want := range map[string]string{
		"": "", " \n": "", "3": "3", "0,1": "0-1", "8,0-3,2": "0-3,8", " 1 - 2 , 5\r\n": "1-2,5", "0-7:2": "0,2,4,6", "65535": "65535",
	} {
		if got, err := ParseSet(list); err != nil || got.String() != want {
			t.Errorf("ParseSet(%q) = %q, %v; want %q", list, got, err, want)
		}
	}
	for list, reason := range map[string]string{
		"3-1": "backwards", "0-": `"0-"`, "-1": `"-1"`, "0,,1": `""`, "a": `"a"`, "0-4:0": "stride", "0-99999999999": "65535", "1 2": `"1 2"`, "+1": `"+1"`, "0x3": `"0x3"`,
	} {
		if _, err := ParseSet(list); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("ParseSet(%q): %v; want an error with %s", list, err, reason)
		}
	}
}

func TestSetAlgebra(t *testing.T) {
	ids := rapid.SliceOf(rapid.IntRange(0, 70))
	rapid.Check(t, func(t *rapid.T) {
		a, b := ids.Draw(t, "a"), ids.Draw(t, "b")
		var either, both, onlyA []int
		for id := range 71 {
			inA, inB := slices.Contains(a, id), slices.Contains(b, id)
			if inA || inB {
				either = append(either, id)
			}
			if inA && inB {
				both = append(both, id)
			} else if inA {
				onlyA = append(onlyA, id)
			}
		}
		s, u := NewSet(a...), NewSet(b...)
		if s.Union(u) != NewSet(either...) || s.Intersect(u) != NewSet(both...) || s.Minus(u) != NewSet(onlyA...) {
			t.Fatalf("union %v, intersection %v, difference %v", s.Union(u), s.Intersect(u), s.Minus(u))
		}
		if got := slices.Collect(s.Union(u).All()); !slices.Equal(got, either) || s.Union(u).Len() != len(either) {
			t.Fatalf("members %v, want %v", got, either)
		}
	})
}

func FuzzSet(f *testing.F) {
	f.Add("0-3,8-20:3")
	f.Add("00,0000ff00")
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range []func(string) (Set, error){ParseSet, parseMask} {
			if s, err := parse(text); err == nil {
				if again, err := ParseSet(s.String()); again != s || err != nil {
					t.Errorf("%q came back as %q, %v", s, again, err)
				}
			}
		}
	})
}
