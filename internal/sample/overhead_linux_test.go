package sample

import (
	"context"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/hotline-go/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/sample/isa"
	"github.com/hotline-go/hotline/internal/sample/perf"
	"github.com/hotline-go/hotline/internal/testprog"
	"github.com/hotline-go/hotline/internal/timing"
)

func startScenario(b *testing.B, scenario string) (*Program, *testprog.Process) {
	path := testprog.Build(b, testprog.Package)
	program, err := Open(path)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { program.Close() })
	return program, testprog.Start(b, exec.Command(path, scenario))
}

// BenchmarkOverhead switches the engine on and off in one process that keeps two
// CPUs busy, and reports the throughput lost with its 95% interval. Each
// iteration is one pair of windows; run it with -benchtime=40x.
//
// The target hammers two private counters, so every burst runs to its hit limit.
func BenchmarkOverhead(b *testing.B) {
	const window = 400 * time.Millisecond
	for _, c := range []struct {
		name   string
		pace   pace
		method evidence.Method
	}{
		{"attach", gentle, evidence.MethodPerf},
		{"launch", brisk, evidence.MethodPerf},
		{"ptrace", brisk, evidence.MethodPtrace},
	} {
		b.Run(c.name, func(b *testing.B) {
			program, process := startScenario(b, "padded")
			rate := func(during func()) float64 {
				before, start := process.Done(), time.Now()
				during()
				return float64(process.Done()-before) / time.Since(start).Seconds()
			}
			off := func() float64 { return rate(func() { time.Sleep(window) }) }
			on := func() float64 {
				session, err := program.attach(process.Process.Pid, Options{Method: c.method}, c.pace)
				if err != nil {
					b.Skip(err)
				}
				ctx, cancel := context.WithTimeout(b.Context(), window)
				defer cancel()
				return rate(func() { session.Run(ctx) })
			}
			var kept []float64
			for b.Loop() {
				if len(kept)%2 == 0 {
					kept = append(kept, on()/off())
				} else {
					kept = append(kept, 1/(off()/on()))
				}
			}
			e := timing.Summarize(kept, 0.05)
			b.ReportMetric(100*(1-e.Value), "%lost")
			b.ReportMetric(100*(1-e.High), "%lost-low")
			b.ReportMetric(100*(1-e.Low), "%lost-high")
		})
	}
}

// BenchmarkBurst reports how long the worst possible burst holds a thread up:
// all its watchpoints are on words in constant use, and hotline leaves it to the
// kernel to end them.
func BenchmarkBurst(b *testing.B) {
	program, process := startScenario(b, "every-word")
	snap, err := snapshot(process.Process.Pid)
	if err != nil {
		b.Fatal(err)
	}
	burst := perf.Burst{Limit: burstHits, Duration: 20 * time.Millisecond}
	for _, t := range snap.Threads {
		burst.Threads = append(burst.Threads, t.TID)
	}
	for i := range uint64(program.code.Arch.Watchpoints) {
		burst.Points = append(burst.Points, isa.Breakpoint{Addr: program.info.Global("main.words").Addr + 8*i})
	}
	watcher := perf.NewWatcher(program.code.Arch, process.Process.Pid)
	var spans []float64
	for b.Loop() {
		hits, err := watcher.Run(burst)
		if err != nil {
			b.Skip(err)
		}
		byThread := map[int][]time.Duration{}
		for _, h := range hits {
			byThread[h.Thread] = append(byThread[h.Thread], h.Time)
		}
		for _, times := range byThread {
			if n := float64(len(times)); n > 1 {
				spans = append(spans, (times[len(times)-1]-times[0]).Seconds()*1e3*n/(n-1))
			}
		}
	}
	if len(spans) == 0 {
		b.Skip("no watchpoint was hit")
	}
	slices.Sort(spans)
	b.ReportMetric(spans[len(spans)/2], "ms-median")
	b.ReportMetric(spans[len(spans)*99/100], "ms-p99")
	b.ReportMetric(spans[len(spans)-1], "ms-max")
}
