// Package stats has faults whose fixes could break other code, and one that is safe to fix.
package stats

import (
	"encoding/binary"
	"sync/atomic"
)

var Counts [8]int64

//hotline:isolate In from Out
type Totals struct{ In, Out int64 } // want `broken`

//hotline:isolate In from Out
type row struct{ In, Out int64 } // want `broken`

type Rows []row

type record struct {
	n int64
	_ [40]byte // against false sharing // want `48 bytes`
}

type pointed struct {
	n int64
	_ *[56]byte // against false sharing // want `is a pointer`
}

var _, _ = binary.Size(record{}), binary.Size(pointed{})

type spelled struct {
	n atomic.Int64
	_ [40]byte // want `48 bytes`
}

var _ = spelled{atomic.Int64{}, [40]byte{}}

// Shard may be printed or stored by a package that this pass cannot see.
type Shard struct {
	n atomic.Int64
	_ [40]byte // want `48 bytes`
}

type leaked struct {
	n atomic.Int64
	_ [40]byte // want `48 bytes`
}

func Snapshot() any { return new(leaked) }

type safe struct {
	n atomic.Int64
	_ [40]byte // want `48 bytes`
}

func merge([]int) {}

func count(n int) {
	sums := make([]int, 8)
	for w := range Counts {
		go func() {
			for range n {
				Counts[w]++ // want `Counts`
				sums[w]++   // want `sums`
			}
		}()
	}
	merge(sums)
}
