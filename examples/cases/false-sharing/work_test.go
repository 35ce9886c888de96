package pricing

import (
	"sync"
	"testing"
)

func BenchmarkWork(b *testing.B) {
	e := new(Exchange)
	e.rate.Store(1_084_000)
	e.margin.Store(15_000)
	var wg sync.WaitGroup
	wg.Go(func() {
		basket := make([]int64, 24)
		for i := range b.N {
			basket[i%len(basket)] = e.Convert(basket) % 10_000
		}
	})
	wg.Go(func() {
		for i := range b.N {
			e.Settle("4111111111111111", int64(i&1023))
		}
	})
	wg.Wait()
}
