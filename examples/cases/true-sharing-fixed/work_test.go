package tracing

import "testing"

func BenchmarkWork(b *testing.B) {
	tracer := new(Tracer)
	b.RunParallel(func(pb *testing.PB) {
		w := Worker{tracer: tracer}
		header := make([]byte, 0, 128)
		for pb.Next() {
			header = w.StartSpan(header[:0], "checkout/authorize:")
		}
	})
}
