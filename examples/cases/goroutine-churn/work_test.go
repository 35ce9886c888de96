package thumbs

import "testing"

func BenchmarkWork(b *testing.B) {
	album := make([]Image, 48)
	for i := range album {
		for y := range 512 {
			album[i] = append(album[i], append(make([]byte, 127, 128), byte(y)))
		}
	}
	for b.Loop() {
		Blur(album)
	}
}
