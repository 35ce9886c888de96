// Package subject has benchmarks that report made-up times, so that a sweep of
// them has one right answer on any machine.
package subject

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"testing"
)

func BenchmarkContended(b *testing.B) {
	fmt.Println("connecting")
	b.ReportMetric(100*float64(runtime.GOMAXPROCS(0)), "ns/op")
}

func BenchmarkBroken(b *testing.B) {
	if os.Getenv("GOMAXPROCS") == "5" {
		b.Fatal("the database is gone")
	}
}

var garbage []byte

func BenchmarkGarbage(b *testing.B) {
	var wg sync.WaitGroup
	wg.Go(func() {
		for range 32 {
			garbage = make([]byte, 1<<20)
		}
	})
	wg.Wait()
	gogc, err := strconv.Atoi(os.Getenv("GOGC"))
	if err != nil {
		gogc = 400
	}
	b.ReportMetric(1e5/float64(gogc), "ns/op")
}

func BenchmarkPool(b *testing.B) {
	for _, workers := range []int{16, 1, 4} {
		b.Run(fmt.Sprintf("workers=%d", workers), func(b *testing.B) {
			b.ReportMetric(float64(16/workers+workers), "ns/op")
		})
	}
}
