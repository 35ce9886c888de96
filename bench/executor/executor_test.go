// Package executor compares package executor with a go statement for each task,
// workers on a channel, ants and pond.
package executor

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/alitto/pond/v2"
	"github.com/hotline-go/hotline/executor"
	"github.com/hotline-go/hotline/percpu"
	"github.com/panjf2000/ants/v2"
)

// A contender starts a pool. Its wait returns once every task has run. Those
// that cannot tell by themselves are given tasks that mark a WaitGroup, as their
// users would write.
type contender struct {
	name  string
	start func(b *testing.B, task func()) (submit, wait func())
}

func check(b *testing.B, err error) {
	if err != nil {
		b.Error(err)
	}
}

var goStatement = contender{"go", func(_ *testing.B, task func()) (submit, wait func()) {
	var wg sync.WaitGroup
	marked := func() { task(); wg.Done() }
	return func() { wg.Add(1); go marked() }, wg.Wait
}}

var channel = contender{"channel", func(_ *testing.B, task func()) (submit, wait func()) {
	var wg sync.WaitGroup
	tasks := make(chan func(), 1024*runtime.GOMAXPROCS(0))
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for task := range tasks {
				task()
			}
		})
	}
	return func() { tasks <- task }, func() { close(tasks); wg.Wait() }
}}

func antsOf(name string, workers func() int) contender {
	return contender{name, func(b *testing.B, task func()) (submit, wait func()) {
		p, err := ants.NewPool(workers())
		check(b, err)
		b.Cleanup(p.Release)
		var wg sync.WaitGroup
		marked := func() { task(); wg.Done() }
		return func() { wg.Add(1); check(b, p.Submit(marked)) }, wg.Wait
	}}
}

func pondOf(name string, options ...pond.Option) contender {
	return contender{name, func(b *testing.B, task func()) (submit, wait func()) {
		p := pond.NewPool(runtime.GOMAXPROCS(0), options...)
		return func() { check(b, p.Go(task)) }, p.StopAndWait
	}}
}

func newExecutor(b *testing.B, options ...executor.Option) *executor.Executor {
	e, err := executor.New(options...)
	if err != nil {
		b.Skip(err)
	}
	return e
}

func executorOf(name string, options ...executor.Option) contender {
	return contender{name, func(b *testing.B, task func()) (submit, wait func()) {
		e := newExecutor(b, options...)
		return func() { check(b, e.Submit(task)) }, func() { check(b, e.Close()) }
	}}
}

// executorMarked pays for a WaitGroup that it does not need, like go and ants.
var executorMarked = contender{"executor-wg", func(b *testing.B, task func()) (submit, wait func()) {
	e := newExecutor(b)
	b.Cleanup(func() { check(b, e.Close()) })
	var wg sync.WaitGroup
	marked := func() { task(); wg.Done() }
	return func() { wg.Add(1); check(b, e.Submit(marked)) }, wg.Wait
}}

var contenders = []contender{
	executorOf("executor"),
	executorMarked,
	executorOf("executor-pinned", executor.WithPinning(executor.PinToCPU)),
	goStatement,
	channel,
	antsOf("ants", func() int { return runtime.GOMAXPROCS(0) }),
	antsOf("ants-1000", func() int { return 1000 }),
	pondOf("pond"),
	pondOf("pond-bounded", pond.WithQueueSize(2048)),
}

// BenchmarkTiny runs tasks that only count themselves.
func BenchmarkTiny(b *testing.B) { compare(b, 0) }

// BenchmarkMicrosecond runs tasks of about that length.
func BenchmarkMicrosecond(b *testing.B) { compare(b, 1000) }

//go:noinline
func work(steps int) (x uint64) {
	for range steps {
		x = x*0x2545f491 + 1
	}
	return x
}

func compare(b *testing.B, steps int) {
	for _, submitters := range []int{1, 8} {
		for _, c := range contenders {
			b.Run(fmt.Sprintf("submitters=%d/impl=%s", submitters, c.name), func(b *testing.B) {
				var ran percpu.Counter
				submit, wait := c.start(b, func() { _ = work(steps); ran.Add(1) })
				b.ReportAllocs()
				b.ResetTimer()
				var wg sync.WaitGroup
				for i := range submitters {
					wg.Go(func() {
						for range (b.N + i) / submitters {
							submit()
						}
					})
				}
				wg.Wait()
				wait()
				if got := ran.Load(); got != int64(b.N) {
					b.Fatalf("%d of %d tasks ran", got, b.N)
				}
			})
		}
	}
}

// BenchmarkHints shows what each hint adds to a tiny task.
func BenchmarkHints(b *testing.B) {
	for _, c := range []struct {
		name string
		hint func(i int) executor.Hint
	}{
		{"class", func(int) executor.Hint { return executor.As(executor.Latency) }},
		{"key", executor.ByKey[int]},
		{"node", func(int) executor.Hint { return executor.OnNode(0) }},
	} {
		b.Run("hint="+c.name+"/impl=executor", func(b *testing.B) {
			e := newExecutor(b)
			b.ReportAllocs()
			b.ResetTimer()
			for i := range b.N {
				check(b, e.Submit(func() {}, c.hint(i)))
			}
			check(b, e.Close())
		})
	}
}

// BenchmarkTree runs tasks that each submit two more, until there are b.N.
func BenchmarkTree(b *testing.B) {
	grow := func(b *testing.B, submit func(func())) {
		var left atomic.Int64
		left.Store(int64(b.N+1) / 2) // leaves
		done := make(chan struct{})
		var split func(leaves int64)
		split = func(leaves int64) {
			if leaves > 1 {
				submit(func() { split(leaves / 2) })
				submit(func() { split(leaves - leaves/2) })
			} else if left.Add(-1) == 0 {
				close(done)
			}
		}
		b.ResetTimer()
		split(left.Load())
		<-done
	}
	b.Run("impl=executor", func(b *testing.B) {
		e := newExecutor(b)
		grow(b, func(task func()) { check(b, e.Submit(task)) })
		check(b, e.Close())
	})
	b.Run("impl=go", func(b *testing.B) { grow(b, func(task func()) { go task() }) })
	b.Run("impl=pond", func(b *testing.B) {
		p := pond.NewPool(runtime.GOMAXPROCS(0))
		grow(b, func(task func()) { check(b, p.Go(task)) })
		p.StopAndWait()
	})
}

// BenchmarkRoundTrip waits for each task's result before it submits the next.
func BenchmarkRoundTrip(b *testing.B) {
	future := func(options ...executor.Option) func(*testing.B) {
		return func(b *testing.B) {
			e, ctx := newExecutor(b, options...), context.Background()
			b.ResetTimer()
			for range b.N {
				_, err := executor.Go(ctx, e, func(context.Context) (int, error) { return 1, nil }).Wait(ctx)
				check(b, err)
			}
			check(b, e.Close())
		}
	}
	b.Run("impl=executor", future())
	b.Run("impl=executor-pinned", future(executor.WithPinning(executor.PinToCPU)))
	b.Run("impl=go", func(b *testing.B) {
		for range b.N {
			result := make(chan int, 1)
			go func() { result <- 1 }()
			<-result
		}
	})
	b.Run("impl=pond", func(b *testing.B) {
		p := pond.NewResultPool[int](runtime.GOMAXPROCS(0))
		for range b.N {
			_, err := p.Submit(func() int { return 1 }).Wait()
			check(b, err)
		}
		p.StopAndWait()
	})
}
