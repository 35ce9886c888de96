package ring

import (
	"github.com/hotline-go/hotline/ring"
	"github.com/puzpuzpuz/xsync/v4"
)

var channel = contender{"chan", func() (func(int), func(int) int) {
	q := make(chan int, capacity)
	return func(n int) {
			for i := range n {
				q <- i
			}
		}, func(n int) (sum int) {
			for range n {
				sum += <-q
			}
			return sum
		}
}}

var xsyncSPSC = contender{"xsync-spsc", func() (func(int), func(int) int) {
	q := xsync.NewSPSCQueue[int](capacity)
	return func(n int) {
			for i := range n {
				for !q.TryEnqueue(i) {
					retry()
				}
			}
		}, func(n int) (sum int) {
			for range n {
				v, ok := q.TryDequeue()
				for ; !ok; v, ok = q.TryDequeue() {
					retry()
				}
				sum += v
			}
			return sum
		}
}}

var xsyncMPMC = contender{"xsync-mpmc", func() (func(int), func(int) int) {
	q := xsync.NewMPMCQueue[int](capacity)
	return func(n int) {
			for i := range n {
				for !q.TryEnqueue(i) {
					retry()
				}
			}
		}, func(n int) (sum int) {
			for range n {
				v, ok := q.TryDequeue()
				for ; !ok; v, ok = q.TryDequeue() {
					retry()
				}
				sum += v
			}
			return sum
		}
}}

var xsyncUnbounded = contender{"xsync-umpsc", func() (func(int), func(int) int) {
	q := xsync.NewUMPSCQueue[int]()
	return func(n int) {
			for i := range n {
				q.Enqueue(i)
			}
		}, func(n int) (sum int) {
			for range n {
				sum += q.Dequeue()
			}
			return sum
		}
}}

var spsc = contender{"ring", func() (func(int), func(int) int) {
	q := ring.NewSPSC[int](capacity)
	return func(n int) {
			for i := range n {
				for !q.TryPush(i) {
					retry()
				}
			}
		}, func(n int) (sum int) {
			for range n {
				v, ok := q.TryPop()
				for ; !ok; v, ok = q.TryPop() {
					retry()
				}
				sum += v
			}
			return sum
		}
}}

var spscBlocking = contender{"ring-blocking", func() (func(int), func(int) int) {
	q := ring.NewSPSC[int](capacity)
	return func(n int) {
			for i := range n {
				_ = q.Push(ctx, i)
			}
		}, func(n int) (sum int) {
			for range n {
				v, _ := q.Pop(ctx)
				sum += v
			}
			return sum
		}
}}

var mpsc = contender{"ring", func() (func(int), func(int) int) {
	q := ring.NewMPSC[int](capacity)
	return func(n int) {
			for i := range n {
				for !q.TryPush(i) {
					retry()
				}
			}
		}, func(n int) (sum int) {
			for range n {
				v, ok := q.TryPop()
				for ; !ok; v, ok = q.TryPop() {
					retry()
				}
				sum += v
			}
			return sum
		}
}}

var mpscBlocking = contender{"ring-blocking", func() (func(int), func(int) int) {
	q := ring.NewMPSC[int](capacity)
	return func(n int) {
			for i := range n {
				_ = q.Push(ctx, i)
			}
		}, func(n int) (sum int) {
			for range n {
				v, _ := q.Pop(ctx)
				sum += v
			}
			return sum
		}
}}

var mpmc = contender{"ring", func() (func(int), func(int) int) {
	q := ring.NewMPMC[int](capacity)
	return func(n int) {
			for i := range n {
				for !q.TryPush(i) {
					retry()
				}
			}
		}, func(n int) (sum int) {
			for range n {
				v, ok := q.TryPop()
				for ; !ok; v, ok = q.TryPop() {
					retry()
				}
				sum += v
			}
			return sum
		}
}}

var mpmcBlocking = contender{"ring-blocking", func() (func(int), func(int) int) {
	q := ring.NewMPMC[int](capacity)
	return func(n int) {
			for i := range n {
				_ = q.Push(ctx, i)
			}
		}, func(n int) (sum int) {
			for range n {
				v, _ := q.Pop(ctx)
				sum += v
			}
			return sum
		}
}}
