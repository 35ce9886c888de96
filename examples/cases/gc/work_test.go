package invoice

import (
	"fmt"
	"io"
	"testing"
)

func BenchmarkWork(b *testing.B) {
	items := make([]Item, 120)
	for i := range items {
		items[i] = Item{fmt.Sprint("article ", i), int64(i + 1), 1999}
	}
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if err := Render(io.Discard, items); err != nil {
				b.Error(err)
			}
		}
	})
}
