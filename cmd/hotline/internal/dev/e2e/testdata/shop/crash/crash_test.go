package crash

import (
	"runtime"
	"testing"
	"time"
)

func BenchmarkCrash(b *testing.B) {
	if b.N > 1000 {
		panic("out of stock")
	}
}

func BenchmarkSkippedOnOneCPU(b *testing.B) {
	if runtime.GOMAXPROCS(0) == 1 {
		b.Skip()
	}
}

func BenchmarkFailsOnOneCPU(b *testing.B) {
	if runtime.GOMAXPROCS(0) == 1 {
		b.Fatal("card 4111")
	}
}

func BenchmarkStuckOnOneCPU(b *testing.B) {
	for runtime.GOMAXPROCS(0) == 1 {
		time.Sleep(time.Second)
	}
}
