package logs

import (
	"bytes"
	"testing"
)

func BenchmarkWork(b *testing.B) {
	counter := NewCounter()
	b.RunParallel(func(pb *testing.PB) {
		line := bytes.Repeat([]byte("GET /shop/basket?item=1234 200 "), 12)
		counter.Parse(func() []byte {
			if !pb.Next() {
				return nil
			}
			line[20]++
			return line
		})
	})
	lines := 0
	for _, n := range counter.Close() {
		lines += n
	}
	if lines != b.N {
		b.Errorf("counted %d of %d lines", lines, b.N)
	}
}
