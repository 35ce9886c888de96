// Package sharing holds benchmarks that each have one thing wrong.
package sharing

import (
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

// each shares b.N among n workers.
func each(b *testing.B, n int, work func(worker, ops int)) {
	var wg sync.WaitGroup
	b.ResetTimer()
	for w := range n {
		wg.Go(func() { work(w, (b.N+n-1)/n) })
	}
	wg.Wait()
}

type exchange struct {
	rate, margin float64
	settled      atomic.Int64
	_            [104]byte
}

func BenchmarkFields(b *testing.B) {
	e := &exchange{rate: 1.1}
	each(b, 8, func(w, ops int) {
		var sum float64
		for range ops {
			if w == 0 {
				e.settled.Add(1)
			} else {
				sum += e.rate * e.margin
			}
		}
		runtime.KeepAlive(sum)
	})
}

type tally struct{ counts []int64 }

func BenchmarkElements(b *testing.B) {
	t := new(tally)
	t.counts = make([]int64, runtime.GOMAXPROCS(0))
	each(b, len(t.counts), func(w, ops int) {
		for range ops {
			t.counts[w]++
		}
	})
}

func BenchmarkBytes(b *testing.B) {
	flags := make([]bool, 64)
	each(b, 2, func(w, ops int) {
		for i := range ops {
			flags[w] = i%2 == 0
		}
	})
}

type gauge[T any] struct{ value T }

func BenchmarkObjects(b *testing.B) {
	var gauges [32]*gauge[atomic.Int64]
	for i := range gauges {
		gauges[i] = new(gauge[atomic.Int64])
	}
	each(b, len(gauges), func(w, ops int) {
		for range ops {
			gauges[w].value.Add(1)
		}
	})
}

var g0, g1, g2 atomic.Int32

func BenchmarkGlobals(b *testing.B) {
	all := []*atomic.Int32{&g0, &g1, &g2}
	each(b, len(all), func(w, ops int) {
		for range ops {
			all[w].Add(1)
		}
	})
}

// Only workers 40 and 41 have slots on one line.
func BenchmarkFortyAndFortyOne(b *testing.B) {
	slots := make([]atomic.Int64, 16*runtime.NumCPU())
	each(b, runtime.NumCPU(), func(w, ops int) {
		slot := 16 * w
		if w == 41 {
			slot = 16*40 + 1
		}
		for range ops {
			slots[slot].Add(1)
		}
	})
}

func BenchmarkCounter(b *testing.B) {
	var unused, served atomic.Int64
	var once sync.Once
	b.RunParallel(func(pb *testing.PB) {
		once.Do(func() { unused.Add(1) })
		for pb.Next() {
			served.Add(1)
		}
	})
}

var stats struct {
	_    [128]byte
	last int
	_    [128]byte
}

func BenchmarkRacyGlobal(b *testing.B) {
	b.RunParallel(func(pb *testing.PB) {
		for i := 0; pb.Next(); i++ {
			stats.last = i
		}
	})
}

type ledger struct {
	mu      sync.Mutex
	total   int
	entries map[int]int
}

func BenchmarkMutex(b *testing.B) {
	l := &ledger{entries: map[int]int{}}
	b.RunParallel(func(pb *testing.PB) {
		for i := 0; pb.Next(); i++ {
			l.mu.Lock()
			l.total++
			l.entries[i%16]++
			l.mu.Unlock()
		}
	})
}

type config struct {
	sync.RWMutex
	limit int
}

func BenchmarkReadLock(b *testing.B) {
	c := &config{limit: 1}
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			c.RLock()
			runtime.KeepAlive(c.limit)
			c.RUnlock()
		}
	})
}

type server struct{ slots chan struct{} }

func BenchmarkChannel(b *testing.B) {
	s := new(server)
	s.slots = make(chan struct{}, 1024)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			s.slots <- struct{}{}
			<-s.slots
		}
	})
}

// There are more goroutines than cores.
func BenchmarkCrowd(b *testing.B) {
	e := new(exchange)
	each(b, 200, func(_, ops int) {
		for range ops {
			e.settled.Add(1)
		}
	})
}

func BenchmarkReflected(b *testing.B) {
	frame := reflect.StructOf([]reflect.StructField{
		{Name: "Lead", Type: reflect.TypeFor[[120]byte]()},
		{Name: "Value", Type: reflect.ArrayOf(1, reflect.TypeFor[exchange]())},
	})
	e := reflect.New(frame).Elem().Field(1).Index(0).Addr().Interface().(*exchange)
	each(b, 4, func(_, ops int) {
		for range ops {
			e.settled.Add(1)
		}
	})
}

// Each sub-benchmark is judged by itself, and only while its timer runs.
func BenchmarkSizes(b *testing.B) {
	add := func(e *exchange, ops int) {
		for range ops {
			e.settled.Add(1)
		}
	}
	all := make([]exchange, 4)
	b.Run("shared", func(b *testing.B) {
		each(b, 4, func(_, ops int) { add(&all[0], ops) })
	})
	b.Run("untimed", func(b *testing.B) {
		each(b, 4, func(_, ops int) { add(&all[0], ops) })
		each(b, 4, func(w, ops int) { add(&all[w], ops) })
	})
	b.Run("skipped", func(b *testing.B) { b.Skip() })
}

type pair struct{ left, right, _ int64 }

var pairs [3]*pair

// The three pairs share a line only because the model has one allocator.
func BenchmarkBesideOwnObjects(b *testing.B) {
	for i := 0; i < 5000 || reflect.ValueOf(pairs[2]).Pointer()%512 != 0; i++ {
		pairs[2] = new(pair)
	}
	shared := pairs[2]
	each(b, 2, func(w, ops int) {
		own := new(pair)
		pairs[w] = own
		for range ops {
			if own.left++; w == 0 {
				shared.left++
			} else {
				shared.right++
			}
		}
	})
}

func use(mu *sync.Mutex, done *bool) {
	mu.Lock()
	*done = true
	mu.Unlock()
}

func BenchmarkBesideAFlag(b *testing.B) {
	done := false
	var mu sync.Mutex
	b.RunParallel(func(pb *testing.PB) {
		for flag, lock := &done, &mu; pb.Next(); {
			use(lock, flag)
		}
	})
}

func BenchmarkInASyncMap(b *testing.B) {
	var m sync.Map
	if _, loaded := m.LoadOrStore(1, 1); loaded {
		b.Fatal("the map was not empty")
	}
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			m.Store(1, 1)
		}
	})
}
