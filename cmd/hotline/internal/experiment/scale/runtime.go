package scale

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/pprof/exectrace"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

// observe runs a variant once more and adds its GC pauses and scheduling delay
// to values. Tracing slows a program down, so this run is not among the timed.
func (w *sweeper) observe(ctx context.Context, v timing.Variant, values map[string]float64) error {
	dir, err := os.MkdirTemp("", "hotline-scale")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	traceFile := filepath.Join(dir, "trace")
	v.Env = append(slices.Clip(v.Env), timing.GCTraceEnv())
	if v.Benchmark != "" {
		v.Args = append([]string{"-test.trace=" + traceFile}, v.Args...)
	}
	var log gcLog
	res, err := timing.Run(ctx, []timing.Variant{v}, timing.Options{MaxRounds: 1, BenchTime: w.BenchTime, Output: &log})
	if err != nil {
		return err
	}
	log.summarize(res.Rounds[0][0].Wall, values)
	if v.Benchmark == "" {
		w.results.note("Scheduling delay needs an execution trace, which hotline can take only from a benchmark.")
	} else if err := addSchedulingDelay(ctx, traceFile, values); err != nil {
		w.results.note(fmt.Sprintf("Scheduling delay is left out, because the execution trace could not be read (%v).", err))
	}
	return nil
}

// A gcLog collects the collections that a process logs. Each write is a line.
type gcLog struct {
	pauses []time.Duration
	heap   float64 // the greatest, in bytes
}

func (g *gcLog) Write(line []byte) (int, error) {
	if c, ok := timing.ReadCollection(string(line)); ok && !c.Forced {
		g.pauses, g.heap = append(g.pauses, c.Pauses[:]...), max(g.heap, c.Peak*(1<<20))
	}
	return len(line), nil
}

func (g *gcLog) summarize(wall time.Duration, values map[string]float64) {
	var paused time.Duration
	for _, pause := range g.pauses {
		paused += pause
	}
	values[unitCycles] = text.Significant(float64(len(g.pauses)/2)/wall.Seconds(), 3)
	values[unitPaused] = text.Significant(100*paused.Seconds()/wall.Seconds(), 3)
	if len(g.pauses) > 0 {
		values[unitPauseP99], values[unitHeap] = float64(stats.Quantile(g.pauses, 0.99)), g.heap
	}
}

// addSchedulingDelay adds how long goroutines were runnable before they ran.
func addSchedulingDelay(ctx context.Context, traceFile string, values map[string]float64) error {
	f, err := os.Open(traceFile)
	if err != nil {
		return err
	}
	defer f.Close()
	delay, err := exectrace.SchedulingDelay(ctx, f)
	if delay.Count > 0 {
		values[unitDelayP50], values[unitDelayP99] = float64(delay.Median), float64(delay.P99)
	}
	return err
}
