package executor

import (
	"syscall"
	"testing"
	"time"
)

// BenchmarkIdle gives the CPU time that the process uses in a second in which it
// has no task, with an executor that has just had some and without one.
func BenchmarkIdle(b *testing.B) {
	cpu := func(b *testing.B) int64 {
		var usage syscall.Rusage
		check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	idle := func(b *testing.B) {
		if !testing.Short() {
			time.Sleep(1100 * time.Millisecond) // past the executor's last look at the machine
		}
		b.ResetTimer()
		before := cpu(b)
		time.Sleep(time.Duration(b.N) * time.Millisecond)
		b.ReportMetric(float64(cpu(b)-before)/b.Elapsed().Seconds(), "cpu-ns/s")
	}
	b.Run("impl=none", idle)
	b.Run("impl=executor", func(b *testing.B) {
		e := newExecutor(b)
		b.Cleanup(func() { check(b, e.Close()) })
		for range 1000 {
			check(b, e.Submit(func() {}))
		}
		idle(b)
	})
}
