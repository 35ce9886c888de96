package cacheline_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/hotline-go/hotline/cacheline"
)

func ExamplePad() {
	var exchange struct {
		rate    float64 // read by every request
		_       cacheline.Pad
		settled atomic.Int64 // written by every request
	}
	fmt.Println(unsafe.Offsetof(exchange.settled)-unsafe.Offsetof(exchange.rate) > cacheline.Size)
	// Output: true
}

func ExampleInt64() {
	var stats struct{ sent, received cacheline.Int64 }
	var wg sync.WaitGroup
	wg.Go(func() { stats.sent.Add(3) })
	wg.Go(func() { stats.received.Add(2) })
	wg.Wait()
	fmt.Println(stats.sent.Load(), stats.received.Load())
	// Output: 3 2
}

func ExampleNew() {
	// Two calls of new(sync.Mutex) would give neighbours on one line.
	a, b := cacheline.New[sync.Mutex](), cacheline.New[sync.Mutex]()
	fmt.Println(uintptr(unsafe.Pointer(a))%cacheline.Size, uintptr(unsafe.Pointer(b))%cacheline.Size)
	// Output: 0 0
}

func ExamplePadded() {
	sums := make([]cacheline.Padded[int], 2) // one for each worker
	var wg sync.WaitGroup
	for w := range sums {
		wg.Go(func() {
			for i := range 100 {
				sums[w].Value += i
			}
		})
	}
	wg.Wait()
	fmt.Println(sums[0].Value + sums[1].Value)
	// Output: 9900
}
