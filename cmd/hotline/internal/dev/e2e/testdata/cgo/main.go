// Cgo spends part of its time in C, and the rest on a falsely shared line.
package main

// static unsigned mix(unsigned x) { for (int i = 0; i < 2000; i++) x = x * 31 + (x >> 7); return x; }
import "C"

import (
	"sync/atomic"
	"time"
)

type tally struct {
	even, odd atomic.Int64
	_         [48]byte
}

func main() {
	t := new(tally)
	go func() {
		for i := 0; ; i++ {
			if t.even.Add(1); i%2000 == 0 {
				C.mix(C.uint(i))
			}
		}
	}()
	go func() {
		for {
			t.odd.Add(1)
		}
	}()
	time.Sleep(700 * time.Millisecond)
}
