// Package quiet holds benchmarks in which nothing is contended, though lines move.
package quiet

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

type job struct {
	id, result int
	data       [14]int
}

// escape is a variable so that the jobs given to it are on the heap.
var escape = func(j *job) *job { return j }

func (j *job) fill(n int) {
	for i := range j.data {
		j.data[i] = n + i
	}
}

func (j *job) sum() {
	for _, n := range &j.data {
		j.result += n
	}
}

func BenchmarkHandOff(b *testing.B) {
	jobs := make(chan *job, 64)
	go func() {
		for i := range b.N {
			j := &job{id: i}
			j.fill(i)
			jobs <- j
		}
		close(jobs)
	}()
	for j := range jobs {
		j.sum()
	}
}

func BenchmarkHandOffRecycled(b *testing.B) {
	full, empty := make(chan *job, 32), make(chan *job, 32)
	for range cap(empty) {
		empty <- new(job)
	}
	go func() {
		for i := range b.N {
			j := <-empty
			j.id = i
			j.fill(i)
			full <- j
		}
		close(full)
	}()
	for j := range full {
		j.result = 0
		j.sum()
		empty <- j
	}
}

// Two goroutines take turns with neighbouring fields, while a third works alone.
func BenchmarkPingPong(b *testing.B) {
	var ball struct{ ping, pong atomic.Int64 }
	there, back := make(chan bool), make(chan bool)
	var wg sync.WaitGroup
	wg.Go(func() {
		for range there {
			ball.pong.Add(1)
			back <- true
		}
	})
	wg.Go(func() {
		for j, i := escape(new(job)), 0; i < b.N*50; i++ {
			j.fill(i)
		}
	})
	for range b.N {
		ball.ping.Add(1)
		there <- true
		<-back
	}
	close(there)
	wg.Wait()
}

func BenchmarkPool(b *testing.B) {
	pool := sync.Pool{New: func() any { return new(job) }}
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			j := pool.Get().(*job)
			j.fill(1)
			j.sum()
			pool.Put(j)
		}
	})
}

func BenchmarkPhases(b *testing.B) {
	var shared struct {
		mu     sync.Mutex
		fields [2]int
	}
	var wg sync.WaitGroup
	for w := range 2 {
		wg.Go(func() {
			for range 8 {
				for j, i := escape(new(job)), 0; i < b.N/160; i++ {
					j.fill(i)
				}
				shared.mu.Lock()
				for range b.N / 16 {
					shared.fields[w]++
				}
				shared.mu.Unlock()
			}
		})
	}
	wg.Wait()
}

func BenchmarkReuseAfterGC(b *testing.B) {
	var wg sync.WaitGroup
	for w := range 16 {
		wg.Go(func() {
			for i := range b.N/16 + 1 {
				j := escape(new(job))
				j.fill(i)
				if j.sum(); w == 0 && i%64 == 0 {
					runtime.GC()
				}
			}
		})
	}
	wg.Wait()
}

// Real cores allocate from spans of their own, so these are not neighbours.
func BenchmarkOwnObjects(b *testing.B) {
	var kept sync.Map
	b.RunParallel(func(pb *testing.PB) {
		n := new(atomic.Int64)
		for kept.Store(n, true); pb.Next(); {
			n.Add(1)
		}
	})
}

func BenchmarkReadOnly(b *testing.B) {
	var current atomic.Pointer[job]
	current.Store(new(job))
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			runtime.KeepAlive(current.Load().data[3])
		}
	})
}

func BenchmarkRareWrites(b *testing.B) {
	var total atomic.Int64
	b.RunParallel(func(pb *testing.PB) {
		for j, i := escape(new(job)), 1; pb.Next(); i++ {
			if j.fill(i); i%1000 == 0 {
				total.Add(1)
			}
		}
	})
}

func BenchmarkCoroutines(b *testing.B) {
	b.RunParallel(func(pb *testing.PB) {
		next, stop := iter.Pull(func(yield func(int) bool) {
			for i := 0; yield(i); i++ {
			}
		})
		defer stop()
		for pb.Next() {
			next()
		}
	})
}

type padded struct {
	n atomic.Int64
	_ [56]byte
}

// This has a finding on 128-byte lines.
func BenchmarkPaddedTo64(b *testing.B) {
	shards := make([]padded, runtime.GOMAXPROCS(0))
	var next atomic.Int64
	b.RunParallel(func(pb *testing.PB) {
		for mine := &shards[next.Add(1)-1]; pb.Next(); {
			mine.n.Add(1)
		}
	})
}

// Its fields are on two lines, only because of where it starts.
type lucky struct {
	_          [120]byte
	head, tail atomic.Int64
	_          [120]byte
}

func BenchmarkLuckyAlignment(b *testing.B) {
	l := new(lucky)
	var wg sync.WaitGroup
	for _, n := range []*atomic.Int64{&l.head, &l.tail} {
		wg.Go(func() {
			for range b.N / 2 {
				n.Add(1)
			}
		})
	}
	wg.Wait()
}

func BenchmarkSerial(b *testing.B) {
	for j := escape(new(job)); b.Loop(); {
		j.fill(1)
	}
}

// Every worker queues for the lock, but only once.
func BenchmarkWarmUp(b *testing.B) {
	var mu sync.Mutex
	var jobs []*job
	b.RunParallel(func(pb *testing.PB) {
		j := new(job)
		mu.Lock()
		for range 20 {
			j.fill(0)
		}
		jobs = append(jobs, j)
		mu.Unlock()
		for pb.Next() {
			j.sum()
		}
	})
}
