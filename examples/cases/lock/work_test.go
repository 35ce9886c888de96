package sessions

import (
	"math/rand/v2"
	"testing"
)

func BenchmarkWork(b *testing.B) {
	const open = 1024
	store := new(Store)
	for id := range open {
		store.Open(id, [32]byte{byte(id)})
	}
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		body := make([]byte, 2048)
		for pb.Next() {
			for i := 0; i < len(body); i += 32 { // the next request arrives
				body[i] = byte(rand.Uint32())
			}
			store.Verify(rand.IntN(open), body, [32]byte{})
		}
	})
}
