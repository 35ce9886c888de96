package probe

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/internal/corespeed"
)

// pause is the time between two wake-ups: enough for the sleeper to be asleep.
const pause = 500 * time.Microsecond

func (p *prober) delays(ctx context.Context) error {
	d := p.timeEach(ctx, 6, 350*time.Millisecond)
	add := func(name, what string, times samples) {
		delay := Delay{Name: name, What: what, Samples: len(times), Median: times.quantile(0.5), Max: times.quantile(1)}
		if len(times) >= 100 {
			delay.P99 = times.quantile(0.99)
		}
		p.report.Delays = append(p.report.Delays, delay)
	}
	if pairs := p.corePairs("waking a thread or goroutine on an idle CPU"); len(pairs) > 0 {
		times, calls, err := wakeThread(ctx, pairs[0].CPUs[0], pairs[0].CPUs[1], d)
		if err != nil {
			return err
		}
		add("thread-wakeup", "wake a thread on an idle CPU", times)
		add("wake-call", "ask the kernel for that wake-up", calls)
		add("goroutine-wakeup", "wake a goroutine on an idle P", wakeGoroutine(ctx, d))
	}
	add("timer", "end a 1 ms sleep on an idle P", repeatFor(ctx, d, oversleep))

	times, _, err := wakeThread(ctx, p.cpus[0], p.cpus[0], d)
	if err != nil {
		return err
	}
	add("thread-preemption", "preempt a busy thread for a woken one", times)
	add("goroutine-preemption", "preempt a busy goroutine for a timer", besideSpinner(ctx, 1, d, oversleep))
	add("stop-the-world", "stop and restart a busy goroutine, as the GC does", besideSpinner(ctx, 2, d, stopTheWorld))
	add("mutex-spin", "spin one round for a sync.Mutex", spinRounds(ctx, d/10))
	return nil
}

func spinFor(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
		_ = corespeed.Work(100)
	}
}

// wakeThread times futex wake-ups, as the Go runtime wakes an idle P's thread.
// The waker keeps running, so a sleeper on the same CPU has to preempt it. It also
// returns how long the waker took over each.
func wakeThread(ctx context.Context, waker, sleeper int, d time.Duration) (times, calls samples, err error) {
	var (
		bell         atomic.Uint32 // counts the wake-ups
		rung, answer cacheline.Int64
	)
	epoch := time.Now()
	err = together(ctx, []int{waker, sleeper}, d, func(s *stint, me int) {
		for me == 0 && !s.over() {
			spinFor(pause)
			rung.Store(int64(time.Since(epoch)))
			n := bell.Add(1)
			futexWake(&bell)
			calls = append(calls, float64(int64(time.Since(epoch))-rung.Load()))
			s.await(&answer, int64(n))
		}
		for me == 1 && !s.hopeless() {
			heard := uint32(answer.Load())
			futexWait(&bell, heard, 20*pause)
			if n := bell.Load(); n != heard {
				times = append(times, float64(int64(time.Since(epoch))-rung.Load()))
				answer.Store(int64(n))
			}
		}
	})
	return times, calls, err
}

// wakeGoroutine times a channel send whose sender keeps running, so that another
// P has to wake and take the receiver.
func wakeGoroutine(ctx context.Context, d time.Duration) samples {
	sent := make(chan time.Time, 1)
	defer close(sent)
	var late atomic.Int64
	go func() {
		for at := range sent {
			late.Store(int64(max(time.Since(at), 1)))
		}
	}()
	return repeatFor(ctx, d, func() time.Duration {
		spinFor(pause)
		sent <- time.Now()
		for late.Load() == 0 {
			_ = corespeed.Work(10)
		}
		return time.Duration(late.Swap(0))
	})
}

func repeatFor(ctx context.Context, d time.Duration, measure func() time.Duration) (times samples) {
	for start := time.Now(); time.Since(start) < d && ctx.Err() == nil; {
		times = append(times, float64(measure()))
	}
	return times
}

// besideSpinner measures with procs Ps, one of which a goroutine never gives up.
func besideSpinner(ctx context.Context, procs int, d time.Duration, measure func() time.Duration) samples {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
	var stop atomic.Bool
	var spinner sync.WaitGroup
	defer spinner.Wait()
	defer stop.Store(true)
	spinner.Go(func() {
		for !stop.Load() {
			_ = corespeed.Work(100_000) // long, so that it takes a signal to stop it, and not a function call
		}
	})
	return repeatFor(ctx, d, measure)
}

func oversleep() time.Duration {
	start := time.Now()
	time.Sleep(time.Millisecond)
	return time.Since(start) - time.Millisecond
}

func stopTheWorld() time.Duration {
	spinFor(pause)
	var stats runtime.MemStats
	start := time.Now()
	runtime.ReadMemStats(&stats) // the cheapest call that stops the world
	return time.Since(start)
}
