package numa

import (
	"math/bits"
	"slices"

	"github.com/hotline-go/hotline/topology"
)

// A mask is a set of CPUs or nodes as system calls take it: an array of C longs.
type mask []uint

// maskOf returns s as a mask of at least one word.
func maskOf(s topology.Set) mask {
	m := mask{0}
	for id := range s.All() {
		for id/bits.UintSize >= len(m) {
			m = append(m, 0)
		}
		m[id/bits.UintSize] |= 1 << (id % bits.UintSize)
	}
	return m
}

func fullMask(words int) mask { return slices.Repeat(mask{^uint(0)}, words) }

func (m mask) equal(other mask) bool { return slices.Equal(m, other) }

func (m mask) set() topology.Set {
	var ids []int
	for i, word := range m {
		for ; word != 0; word &= word - 1 {
			ids = append(ids, i*bits.UintSize+bits.TrailingZeros(word))
		}
	}
	return topology.NewSet(ids...)
}
