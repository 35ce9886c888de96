package engine

import (
	"context"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/excerpt"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/runqueue"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe/threads"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
	"github.com/hotline-go/hotline/topology"
)

// Options say how to measure.
type Options struct {
	Flags  target.Flags
	Sample sample.Options
	// Observers join those that every measurement has, under Run and Attach.
	Observers []observe.Observer
	// DebugInfo is a file with the debug information of a stripped program, under Run and Attach.
	DebugInfo string
	// Untraced leaves eBPF unused.
	Untraced bool
	// SamplesOnly leaves out a benchmark's timing and the runs that explain it.
	SamplesOnly bool
	// Timing, if set, spares [Benchmark] its own. The variants are one CPU, and then all.
	Timing *timing.Result
	// Env is added to the environment of the program, under Run.
	Env []string
	// Unsure, if set, is asked under Test whether a benchmark should be measured once more.
	Unsure func(*evidence.Run) bool
	// Measured, if set, is called under Test with a recording of each run as it ends,
	// and all the tests that were chosen.
	Measured func(*evidence.Recording, []target.Test)

	// The target's streams.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Progress       *terminal.Progress
}

var machine = sync.OnceValue(func() evidence.Machine {
	m := evidence.Machine{OS: runtime.GOOS, Arch: runtime.GOARCH}
	if t, err := topology.Discover(); err == nil {
		m.CPU = t.Model
	}
	return m
})

func newRecording(runs ...*evidence.Run) *evidence.Recording {
	rec := &evidence.Recording{Engine: evidence.EngineSample, Time: time.Now().UTC().Truncate(time.Second), Machine: machine(), Runs: runs}
	excerpt.Add(rec)
	return rec
}

// newObservers returns fresh observers for one process, and lets its sampling share
// their roster. Some take a moment to prepare, so they are made before it starts.
func (o *Options) newObservers(mode evidence.Mode, sampling *sample.Options) []observe.Observer {
	pace, depth := observe.Eager, runqueue.Traces
	if mode == evidence.ModeAttach {
		pace = observe.Patient
	}
	if mode == evidence.ModeTest {
		depth = runqueue.Totals
	} else if o.Untraced {
		depth = runqueue.Names
	}
	roster := new(threads.Roster)
	sampling.Threads = roster
	all := []observe.Observer{observe.Throttling(os.DirFS("/"), pace), observe.Counters(roster), runqueue.NewObserver(roster, pace, depth)}
	if mode == evidence.ModeTest {
		return all
	}
	return append(all, o.Observers...)
}

// watch runs a session and the observers side by side, and reports whether the
// process exited.
func watch(ctx context.Context, s *sample.Session, pid int, observers []observe.Observer, run *evidence.Run) bool {
	for _, o := range observers {
		o.Start(pid)
	}
	exited := s.Run(ctx)
	for _, o := range observers {
		o.Stop(run)
	}
	return exited
}
