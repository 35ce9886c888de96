package planner

import "testing"

func BenchmarkWork(b *testing.B) {
	b.RunParallel(func(pb *testing.PB) {
		segments := make([]int, 96)
		for i := 0; pb.Next(); i++ {
			segments[i%len(segments)] = 100 * Split(segments)
		}
	})
}
