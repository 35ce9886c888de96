package model

import (
	"context"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// calibrate says what a benchmark's operation is on one CPU: in ticks, from the instrumented
// binary on one core, and in time, from an ordinary build. A benchmark that does not run on one
// CPU stays uncalibrated. patience bounds each process, because one may wait for a second CPU.
func (e *engine) calibrate(ctx context.Context, f *target.Flags, binary *target.Binary, runs []*evidence.Run, patience time.Duration) error {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *evidence.Run) bool { return r.Model.Ops == 0 || r.Failure != "" })
	if len(runs) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp(e.dir, "native")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	e.Progress.Set("building %s to time it on one CPU", binary.Package.ImportPath)
	native, err := f.Builder().BuildTest(ctx, binary.Package, dir)
	if err != nil {
		return err
	}
	ticks := e.ticksAlone(ctx, f, binary, patience)
	times := map[string]*evidence.Native{}
	for _, run := range runs {
		name := run.Benchmark
		if _, timed := times[name]; !timed && ticks[name] > 0 {
			e.Progress.Set("%s: timing it on one CPU", name)
			times[name] = timeAlone(ctx, f, native, name, patience)
		}
		run.Model.Alone, run.Model.Native = ticks[name], times[name]
	}
	return ctx.Err()
}

// ticksAlone returns each benchmark's ticks per operation on one core, where nothing spins or retries.
func (e *engine) ticksAlone(ctx context.Context, f *target.Flags, binary *target.Binary, patience time.Duration) map[string]float64 {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	alone := *e
	alone.Stdin, alone.Stdout, alone.Stderr = nil, io.Discard, io.Discard
	runs, _ := alone.benchmarks(ctx, f, binary, 1)
	ticks := map[string]float64{}
	for _, run := range runs {
		if run.Model.Ops > 0 && run.Failure == "" {
			ticks[run.Benchmark] = float64(run.Model.Work) / float64(run.Model.Ops)
		}
	}
	return ticks
}

// timeAlone times a benchmark on one CPU, or returns nil. It goes by CPU time and takes the best
// round, so that a busy machine gives the same figure as an idle one.
func timeAlone(ctx context.Context, f *target.Flags, binary *target.Binary, benchmark string, patience time.Duration) *evidence.Native {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	v := timing.Variant{
		Path: binary.Path, Dir: binary.Package.Dir, Args: f.TestArgs("-test.benchmem"), Procs: 1, Benchmark: benchmark,
		Env: []string{timing.GCTraceEnv()},
	}
	var log gcLog
	result, _ := timing.Run(ctx, []timing.Variant{v}, timing.Options{
		Budget: time.Second / 2, MinRounds: 2, MaxRounds: 5, BenchTime: "40ms", Output: &log,
	})
	if len(result.Rounds) == 0 {
		return nil
	}
	n := &evidence.Native{NsPerOp: math.Inf(1)}
	for _, round := range result.Rounds {
		s := round[0]
		busy := min(1, s.Busy)
		if busy <= 0 {
			busy = 1 // The round was shorter than the kernel's accounting.
		}
		n.NsPerOp, n.Busy = min(n.NsPerOp, s.Cost*1e9*busy), max(n.Busy, min(1, busy+s.Waiting+s.Stolen))
		if len(log.pauses) > 0 {
			n.CyclesPerOp, n.CycleNs = s.Values["B/op"]/stats.Median(log.allocated), stats.Median(log.pauses)+slices.Min(log.marks)
		}
	}
	return n
}

// A gcLog collects the collections that a process logs. Each write is a line.
type gcLog struct {
	marks []float64 // ns to mark the roots and the first megabyte, which is too little to share out
	// For the cycles that allocation started: the ns of both pauses, and the bytes since the last.
	pauses, allocated []float64
	live              float64 // MB
}

func (g *gcLog) Write(line []byte) (int, error) {
	c, ok := timing.ReadCollection(string(line))
	if !ok {
		return len(line), nil
	}
	g.marks = append(g.marks, float64(c.Marking)/(1+c.Live))
	if !c.Forced {
		g.pauses, g.allocated = append(g.pauses, float64(c.Pauses[0]+c.Pauses[1])), append(g.allocated, max(1, c.Goal-g.live)*(1<<20))
	}
	g.live = c.Live
	return len(line), nil
}
