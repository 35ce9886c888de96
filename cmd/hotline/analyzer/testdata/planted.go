// Package planted has one fault for each check, to be copied into real packages.
package planted

type plantedCounter struct {
	n int64
	_ [40]byte // against false sharing
}

type plantedShard struct {
	_ [48]byte // against false sharing
	n int
	m map[int]int
}

var plantedShards = make([]plantedShard, 32)

//go:align 64
type plantedAligned struct{ n int64 }

//hotline:isolate head from tail
type plantedQueue struct{ head, tail int64 }

func plantedWork(n int, counts []int) {
	for w := range counts {
		go func(w int) {
			for i := 0; i < n; i++ {
				counts[w]++
			}
		}(w)
	}
}
