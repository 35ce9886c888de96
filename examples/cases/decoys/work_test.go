package search

import "testing"

func BenchmarkWork(b *testing.B) {
	index := &Index{weights: make([][16]int32, 64), slow: make(chan int, 16)}
	for doc := range index.weights {
		index.weights[doc][doc%16] = int32(doc * 7919 % 101)
	}
	go func() {
		for range index.slow { // waits all the time, and tops the block profile
		}
	}()
	defer close(index.slow)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		s := &Searcher{index: index}
		var query [16]int32
		for i := 0; pb.Next(); i++ {
			query[i%16] = s.Search(&query)[0]%13 + 1
		}
	})
}
