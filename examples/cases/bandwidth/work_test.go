package snapshot

import (
	"bytes"
	"sync/atomic"
	"testing"
)

const blocks = 32 // far more than the caches hold

var table, backup = bytes.Repeat([]byte{1}, blocks*BlockSize), bytes.Repeat([]byte{2}, blocks*BlockSize)

func BenchmarkWork(b *testing.B) {
	b.SetBytes(BlockSize)
	var next atomic.Int64
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			CopyBlock(backup, table, int(next.Add(1)%blocks))
		}
	})
}
