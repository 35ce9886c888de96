package engine

import (
	"context"
	"os/exec"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// BenchmarkOverhead switches the engine and the observers on and off in one
// process that keeps two CPUs busy, and reports the throughput lost with its 95%
// interval. Each iteration is one pair of windows; run it with -benchtime=40x.
//
// The target hammers two private counters, so every burst runs to its hit limit.
// Each window is a new session, so it pays for starting up, and bursts are at their
// most frequent.
//
// Work is counted in two ways. Operations are what a user cares for, but follow the
// host's changes of speed. Uninterrupted time does not, but misses the slowness
// after an interruption, and so gives a lower bound.
func BenchmarkOverhead(b *testing.B) {
	const window = time.Second
	path := testprog.Build(b, testprog.Package)
	program, err := sample.Open(path)
	if err != nil {
		b.Skip(err)
	}
	defer program.Close()
	for _, c := range []struct {
		name, scenario string
		mode           evidence.Mode
		opts           sample.Options
	}{
		{"under=attach/count=operations", "padded", evidence.ModeAttach, sample.Options{Pace: sample.Gentle}},
		{"under=attach/count=time", "steady", evidence.ModeAttach, sample.Options{Pace: sample.Gentle}},
		{"under=run/count=operations", "padded", evidence.ModeRun, sample.Options{}},
		{"under=run/count=time", "steady", evidence.ModeRun, sample.Options{}},
		{"under=ptrace/count=operations", "padded", evidence.ModeRun, sample.Options{Method: evidence.MethodPtrace}},
		{"under=ptrace/count=time", "steady", evidence.ModeRun, sample.Options{Method: evidence.MethodPtrace}},
	} {
		b.Run(c.name, func(b *testing.B) {
			process := testprog.Start(b, exec.Command(path, c.scenario))
			off := func() float64 {
				before, start := process.Done(), time.Now()
				time.Sleep(window)
				return float64(process.Done()-before) / time.Since(start).Seconds()
			}
			on := func() float64 {
				observers := new(Options).newObservers(c.mode, &c.opts)
				session, err := program.Attach(process.Process.Pid, c.opts)
				if err != nil {
					b.Skip(err)
				}
				ctx, cancel := context.WithCancel(b.Context())
				done := make(chan bool)
				go func() { done <- watch(ctx, session, process.Process.Pid, observers, new(evidence.Run)) }()
				defer func() { cancel(); <-done }()
				return off()
			}
			var kept []float64
			for b.Loop() {
				if len(kept)%2 == 0 {
					kept = append(kept, on()/off())
				} else {
					kept = append(kept, 1/(off()/on()))
				}
			}
			e := stats.Summarize(kept, 0.05)
			b.ReportMetric(100*(1-e.Value), "%lost")
			b.ReportMetric(100*(1-e.High), "%lost-low")
			b.ReportMetric(100*(1-e.Low), "%lost-high")
		})
	}
}
