package main

import (
	"sync/atomic"
	"time"
)

// In this scenario a step is a microsecond in which the worker was not
// interrupted. A shared host changes a CPU's speed by far more than a profiler
// costs, and this way of counting work leaves that out.
func init() {
	scenarios["steady"] = func() func(w, n int) {
		const interruption = 2 * time.Microsecond
		counters, start := escape(new([2][32]atomic.Int64)), time.Now()
		return func(w, n int) {
			last := time.Since(start)
			for left := time.Duration(n) * time.Microsecond; left > 0; {
				for range 16 {
					counters[w][0].Add(1)
				}
				now := time.Since(start)
				if now-last < interruption {
					left -= now - last
				}
				last = now
			}
		}
	}
}
