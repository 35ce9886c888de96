package crash

import "testing"

func BenchmarkCrash(b *testing.B) {
	if b.N > 1000 {
		panic("out of stock")
	}
}
