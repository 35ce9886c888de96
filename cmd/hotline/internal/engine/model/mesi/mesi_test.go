package mesi

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/hotline-go/hotline/internal/testutil/seeded"
)

// A reference is MESI as the textbooks give it: a state for each cache, and a
// bus that all of them snoop.
type reference struct {
	states  [MaxCores]State
	written bool
}

type outcome struct {
	from, to      State
	transfer      bool
	invalidations int
	downgrades    int
}

func (r *reference) access(core uint8, write bool) outcome {
	o := outcome{from: r.states[core]}
	others := 0
	for c, s := range &r.states {
		if c == int(core) || s == Invalid {
			continue
		}
		others++
		if write {
			r.states[c] = Invalid
			o.invalidations++
		} else if o.from == Invalid && s != Shared {
			r.states[c] = Shared
			o.downgrades++
		}
	}
	r.written = r.written || write
	o.transfer = o.from == Invalid && others > 0 && r.written
	switch {
	case write:
		r.states[core] = Modified
	case o.from == Invalid && others > 0:
		r.states[core] = Shared
	case o.from == Invalid:
		r.states[core] = Exclusive
	}
	o.to = r.states[core]
	return o
}

// someCores draws from a few cores, so that they meet, in any word of the set.
func someCores(t *rapid.T) *rapid.Generator[uint8] {
	return rapid.SampledFrom(rapid.SliceOfN(rapid.Uint8(), 1, 6).Draw(t, "cores"))
}

func TestLineMatchesReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var line Line
		var want reference
		cores := someCores(t)
		for range rapid.IntRange(1, 100).Draw(t, "accesses") {
			core, write := cores.Draw(t, "core"), rapid.Bool().Draw(t, "write")
			before := want.states
			var c Change
			line.Access(core, write, &c)
			got := outcome{c.From, c.To, c.Transfer, c.Invalidations(), int(c.Others) - c.Invalidations()}
			if o := want.access(core, write); got != o {
				t.Fatalf("got %+v, want %+v", got, o)
			}
			if c.Transfer && (before[c.Source] == Invalid || c.Source == core) {
				t.Fatalf("the line came from core %d, which had no copy to give", c.Source)
			}
			for other, state := range &want.states {
				if got := line.State(uint8(other)); got != state {
					t.Fatalf("core %d is in %v, want %v", other, got, state)
				}
				if other != int(core) && before[other] != state && (c.OthersFrom != before[other] || c.OthersTo != state) {
					t.Fatalf("others went %v>%v, want %v>%v", c.OthersFrom, c.OthersTo, before[other], state)
				}
			}
		}
	})
}

func TestBytesActLikeLinesOfOneByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SampledFrom([]int{64, 128, 256}).Draw(t, "line")
		bytes, want := NewBytes(size), make([]reference, size)
		cores, first := someCores(t), rapid.IntRange(0, size-16).Draw(t, "first")
		for range rapid.IntRange(1, 60).Draw(t, "accesses") {
			core, write := cores.Draw(t, "core"), rapid.Bool().Draw(t, "write")
			offset, n := first+rapid.IntRange(0, 8).Draw(t, "offset"), rapid.IntRange(1, 8).Draw(t, "size")
			var outcomes []outcome
			for i := offset; i < offset+n; i++ {
				outcomes = append(outcomes, want[i].access(core, write))
			}
			fetched, invalidated := bytes.Access(core, offset, n, write)
			if fetched != slices.ContainsFunc(outcomes, func(o outcome) bool { return o.transfer }) ||
				invalidated != slices.ContainsFunc(outcomes, func(o outcome) bool { return o.invalidations > 0 }) {
				t.Fatalf("fetched %v, invalidated %v; the bytes did %+v", fetched, invalidated, outcomes)
			}
		}
	})
}
