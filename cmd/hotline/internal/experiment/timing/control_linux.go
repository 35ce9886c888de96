package timing

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
)

// Control returns the speed-up that plain arithmetic gets just now from so many CPUs. A
// hypervisor may run them on threads of one core for seconds at a time, and not say so.
// It takes a few milliseconds, and returns zero unless those are all the CPUs there are.
func Control(cpus int) float64 {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil || allowed.Count() != cpus || runtime.GOMAXPROCS(0) < cpus {
		return 0
	}
	var alone, beside float64
	var spinning atomic.Int64
	var done atomic.Bool
	var wg sync.WaitGroup
	start := make(chan struct{})
	for cpu, started := 0, 0; started < cpus; cpu++ {
		if !allowed.IsSet(cpu) {
			continue
		}
		started++
		first := started == 1
		wg.Go(func() {
			defer pin(cpu, &allowed)()
			if !first {
				<-start
				for spinning.Add(1); !done.Load(); {
					_ = arithmetic()
				}
				return
			}
			alone = arithmeticRate()
			close(start)
			for spinning.Load() < int64(cpus-1) {
				time.Sleep(50 * time.Microsecond)
			}
			beside = arithmeticRate()
			done.Store(true)
		})
	}
	wg.Wait()
	return float64(cpus) * min(1, beside/alone)
}

// pin binds the calling goroutine to one of the allowed CPUs, until undo is called.
func pin(cpu int, allowed *unix.CPUSet) (undo func()) {
	runtime.LockOSThread()
	var set unix.CPUSet
	set.Set(cpu)
	_ = unix.SchedSetaffinity(0, &set) // the threads then only spread later
	return func() {
		_ = unix.SchedSetaffinity(0, allowed) // it had these a moment ago
		runtime.UnlockOSThread()
	}
}

// arithmeticRate returns the usual speed of some calls, which no interruption changes.
func arithmeticRate() float64 {
	var rates [101]float64
	for i := range rates {
		began := time.Now()
		_ = arithmetic()
		rates[i] = 1 / max(time.Since(began), 1).Seconds()
	}
	return stats.Median(rates[:])
}

// arithmetic keeps all of a core's adders busy for some microseconds, and uses no memory.
//
//go:noinline
func arithmetic() uint64 {
	var a, b, c, d, e, f uint64 = 1, 2, 3, 4, 5, 6
	for i := range uint64(20_000) {
		a, c, e = a+i, c+i, e+i
		b, d, f = b^a, d^c, f^e
	}
	return b + d + f
}
