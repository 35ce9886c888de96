package cart

import (
	"flag"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
)

var greeting = flag.String("greeting", "", "")

type Cart struct {
	items   atomic.Int64
	_       [128]byte
	coupons atomic.Int64
}

func (c *Cart) add(coupon bool, n int) {
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			for range n {
				if coupon {
					c.coupons.Add(1)
				} else {
					c.items.Add(1)
				}
			}
		})
	}
	wg.Wait()
}

func BenchmarkAdd(b *testing.B) {
	fmt.Println(*greeting, "from the benchmark")
	b.Run("items-2", func(b *testing.B) { new(Cart).add(false, b.N) })
	b.Run("coupons", func(b *testing.B) { new(Cart).add(true, b.N) })
}

func TestAdd(t *testing.T) {
	const n = 30_000_000
	c := new(Cart)
	if c.add(false, n); c.items.Load() != 2*n {
		t.Error("items were lost")
	}
}
