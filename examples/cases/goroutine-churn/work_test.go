package thumbs

import "testing"

func BenchmarkWork(b *testing.B) {
	rows := make([][]byte, 1024)
	for y := range rows {
		rows[y] = make([]byte, 128)
		rows[y][0] = byte(y)
	}
	for b.Loop() {
		Blur(rows)
	}
}
