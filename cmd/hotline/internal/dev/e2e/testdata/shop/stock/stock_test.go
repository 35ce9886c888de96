package stock

import (
	"expvar"
	"flag"
	"sync"
	"testing"
)

var (
	_     = flag.String("greeting", "", "")
	taken = expvar.NewInt("taken")
)

func BenchmarkTake(b *testing.B) {
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			for range b.N {
				taken.Add(1)
			}
		})
	}
	wg.Wait()
}
