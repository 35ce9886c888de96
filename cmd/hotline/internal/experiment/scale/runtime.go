package scale

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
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
	v.Env = append(slices.Clip(v.Env), "GODEBUG="+strings.TrimPrefix(os.Getenv("GODEBUG")+",gctrace=1", ","))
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
		w.results.note("Scheduling delay needs an execution trace, which only a benchmark can be asked for.")
	} else if err := addSchedulingDelay(traceFile, values); err != nil {
		w.results.note(fmt.Sprintf("Scheduling delay is left out, because the execution trace could not be read (%v).", err))
	}
	return nil
}

// gcLine matches a cycle's two pauses and its heap sizes under GODEBUG=gctrace=1.
var gcLine = regexp.MustCompile(`gc \d+ @.*: ([\d.]+)\+[\d.]+\+([\d.]+) ms clock, .* \d+->(\d+)->\d+ MB`)

// A gcLog collects the collections that a process logs. Each write is a line.
type gcLog struct {
	pauses []time.Duration
	heap   float64 // the greatest, in bytes
}

func (g *gcLog) Write(line []byte) (int, error) {
	// The testing package forces a collection before each run of a benchmark.
	if m := gcLine.FindStringSubmatch(string(line)); m != nil && !strings.Contains(string(line), "(forced)") {
		for _, ms := range m[1:3] {
			pause, _ := time.ParseDuration(ms + "ms")
			g.pauses = append(g.pauses, pause)
		}
		mib, _ := strconv.ParseFloat(m[3], 64)
		g.heap = max(g.heap, mib*(1<<20))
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
func addSchedulingDelay(traceFile string, values map[string]float64) error {
	f, err := os.Open(traceFile)
	if err != nil {
		return err
	}
	defer f.Close()
	r, err := trace.NewReader(bufio.NewReader(f))
	if err != nil {
		return err
	}
	log := delayLog{ready: map[trace.GoID]trace.Time{}, own: map[trace.GoID]bool{}}
	for {
		e, err := r.ReadEvent()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if e.Kind() == trace.EventStateTransition {
			log.add(e.Time(), e.StateTransition())
		}
	}
	if len(log.delays) > 0 {
		values[unitDelayP50], values[unitDelayP99] = float64(stats.Quantile(log.delays, 0.5)), float64(stats.Quantile(log.delays, 0.99))
	}
	return nil
}

// A delayLog collects the scheduling delays of the program's own goroutines.
// The collector's workers would swamp them, and never wait in a run queue.
type delayLog struct {
	delays []time.Duration
	ready  map[trace.GoID]trace.Time
	own    map[trace.GoID]bool
}

func (d *delayLog) add(at trace.Time, change trace.StateTransition) {
	if change.Resource.Kind != trace.ResourceGoroutine {
		return
	}
	id := change.Resource.Goroutine()
	if _, known := d.own[id]; !known {
		for frame := range change.Stack.Frames() { // the last is where it started
			d.own[id] = !strings.HasPrefix(frame.Func, "runtime.") && !strings.HasPrefix(frame.Func, "runtime/")
		}
	}
	since, waiting := d.ready[id]
	switch from, to := change.Goroutine(); {
	case to == trace.GoRunnable && from != to && d.own[id] && !forcesGC(change.Stack):
		d.ready[id] = at
	case to == trace.GoRunning && waiting:
		d.delays = append(d.delays, at.Sub(since))
		delete(d.ready, id)
	case to == trace.GoNotExist:
		delete(d.own, id)
	}
}

// forcesGC reports whether a stack is in runtime.GC, which the testing package
// calls before each run and which yields thousands of times as it sweeps.
func forcesGC(stack trace.Stack) bool {
	for frame := range stack.Frames() {
		if !strings.HasPrefix(frame.Func, "runtime.") || frame.Func == "runtime.GC" {
			return frame.Func == "runtime.GC"
		}
	}
	return false
}
