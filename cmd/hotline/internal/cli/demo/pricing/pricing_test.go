package pricing

import (
	"runtime"
	"sync"
	"testing"
)

func TestConvert(t *testing.T) {
	if got := New(2, 0.5, 5).Convert(101); got != 300 {
		t.Errorf("Convert(101) = %d, want 300", got)
	}
}

// BenchmarkExport prices a catalogue on one goroutine while another settles
// payments.
func BenchmarkExport(b *testing.B) {
	e := New(1.08, 0.015, 5)
	var wg sync.WaitGroup
	wg.Go(func() {
		var total int64
		for i := range b.N {
			total += e.Convert(amount(i, 12))
		}
		runtime.KeepAlive(total)
	})
	wg.Go(func() {
		for i := range b.N {
			e.Settle(amount(i, 12))
		}
	})
	wg.Wait()
}

// amount stands for the work of decoding a record.
func amount(seed, rounds int) int64 {
	x := uint64(seed)
	for range rounds {
		x = (x ^ x>>29) * 0xbf58476d1ce4e5b9
	}
	return int64(x >> 44)
}
