package ledger

import "testing"

func BenchmarkWork(b *testing.B) {
	var head [32]byte
	for b.Loop() {
		head = Chain(head, "move 100 from current to savings, by standing order")
	}
}
