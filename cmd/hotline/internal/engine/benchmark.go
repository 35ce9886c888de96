package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

const (
	trialTime    = 100 * time.Millisecond
	sampledTime  = 1000 * time.Millisecond
	baselineTime = 500 * time.Millisecond
)

// benchmark samples a benchmark on all CPUs, and then accounts for its scaling.
// Observers slow a program, so the timing has processes of its own.
func (m *testRun) benchmark(ctx context.Context) error {
	m.Progress.Set("%s: sampling on %d CPUs", m.Benchmark, m.cpus)
	opts := m.Sample
	opts.KeepTimeline = true
	benchtime := m.Flags.Benchtime
	if benchtime == "" && !m.SamplesOnly {
		// A trial finds the count that fills the time, and spares a serial benchmark the rest.
		trial, run := *m, *m.run
		trial.run = &run
		s, err := trial.sampleBenchmark(ctx, m.cpus, trialTime.String(), opts)
		if err != nil {
			return err
		}
		if s.fill(&run); run.Failure != "" || isSerial(&run) {
			*m.run = run
			m.show(s.output)
			return nil
		}
		benchtime, m.setUp = timing.BenchTime(sampledTime, s.nsPerOp), s.wall-s.timed
	}
	all, err := m.sampleBenchmark(ctx, m.cpus, cmp.Or(benchtime, sampledTime.String()), opts)
	if err != nil {
		return err
	}
	m.show(all.output)
	if all.fill(m.run); m.run.Failure != "" || m.run.Distorted != "" || m.run.CPUs == 1 || m.SamplesOnly {
		return nil
	}

	m.flags = m.flags.WithoutProfiles()
	// What keeps up on all CPUs may never end on one, such as a program full of tickers.
	m.patience = timingBudget + 2*time.Duration(m.cpus)*all.wall
	switch err := m.compareWithOneCPU(ctx, opts); {
	case errors.Is(err, timing.ErrNoResult):
		m.run.AddBlindSpot("its scaling was not timed, because it is skipped or has another name with GOMAXPROCS=1")
	case errors.Is(err, timing.ErrTooSlow):
		m.run.AddBlindSpot(fmt.Sprintf("its cost on one CPU, because a short run on fewer CPUs had not ended after %v", m.patience.Round(time.Second)))
	case err != nil:
		m.run.Failure = err.Error()
	}
	return nil
}

// isSerial reports whether one goroutine did all of a run's work, and no other
// one came or went.
func isSerial(run *evidence.Run) bool {
	const stray = 2 // samples, as when a collection starts its workers
	c := run.Census
	if c == nil || len(c.Busiest) != 1 || run.Profile.Parallel > stray || run.Profile.Goroutines > 1 {
		return false
	}
	var others int64
	for _, w := range c.Waits {
		if site, _ := run.Site(w.Stack); !evidence.IsOnCPU(w.Reason) && w.Reason != evidence.ReasonRunnable && site.ImportPath() != "testing" {
			others += w.Arrivals
		}
	}
	return 4*others < int64(c.Looks)
}

// compareWithOneCPU adds the timing, and the profile on one CPU.
func (m *testRun) compareWithOneCPU(ctx context.Context, opts sample.Options) error {
	err := m.time(ctx)
	if failed, ok := errors.AsType[*timing.Error](err); ok {
		// What the benchmark printed may hold its data, which a recording must not.
		if !errors.Is(err, timing.ErrNoResult) && !errors.Is(err, timing.ErrTooSlow) {
			m.show([]byte(failed.Output + "\n"))
		}
		return fmt.Errorf("the benchmark failed with %s (%w)", failed.Variant, failed.Err)
	} else if err != nil {
		return err
	}
	m.Progress.Set("%s: sampling on 1 CPU", m.Benchmark)
	opts.NoBursts = true
	ctx, cancel := context.WithTimeoutCause(ctx, m.patience, timing.ErrTooSlow)
	defer cancel()
	one, err := m.sampleBenchmark(ctx, 1, m.benchtime(timing.BenchTime(baselineTime, m.run.Scaling.Points[0].NsPerOp)), opts)
	if errors.Is(context.Cause(ctx), timing.ErrTooSlow) {
		return timing.ErrTooSlow
	}
	if err = cmp.Or(err, one.err); err != nil {
		m.show(one.output)
		return fmt.Errorf("the benchmark failed on 1 CPU (%w)", err)
	}
	m.run.Baseline = new(one.session.Profile(m.run, one.timed))
	m.run.Baseline.NsPerOp = one.nsPerOp
	return nil
}

// benchtime returns the length of a short run. A user's count of iterations
// holds for every run, since a benchmark may depend on it.
func (m *testRun) benchtime(short string) string {
	if strings.HasSuffix(m.Flags.Benchtime, "x") {
		return m.Flags.Benchtime
	}
	return short
}

func (m *testRun) benchmarkCommand(ctx context.Context, cpus int, args ...string) *exec.Cmd {
	return m.command(ctx, cpus, append([]string{"-test.run=^$", "-test.bench=" + timing.Pattern(m.Benchmark)}, args...)...)
}

// A sampled is a finished process of a benchmark.
type sampled struct {
	session *sample.Session
	cpus    int
	output  []byte
	wall    time.Duration
	timed   time.Duration // the length of its last round, or zero if unknown
	nsPerOp float64
	err     error // its failure
}

func (s *sampled) fill(run *evidence.Run) {
	s.session.Fill(run, s.timed)
	run.CPUs, run.Profile.NsPerOp = min(run.CPUs, s.cpus), s.nsPerOp
	if s.err != nil {
		run.Failure = fmt.Sprintf("the benchmark failed (%v)", s.err)
	}
}

// sampleBenchmark runs the benchmark once under the engine. A run on all CPUs has
// the observers too.
func (m *testRun) sampleBenchmark(ctx context.Context, cpus int, benchtime string, opts sample.Options) (s sampled, err error) {
	// A file, unlike a pipe, takes none of hotline's CPU time while it fills.
	out, err := os.CreateTemp(filepath.Dir(m.Path), "output")
	if err != nil {
		return s, err
	}
	defer os.Remove(out.Name())
	defer out.Close()
	cmd := m.benchmarkCommand(ctx, cpus, "-test.benchtime="+benchtime)
	cmd.Stdout, cmd.Stderr = out, out
	var observers []observe.Observer
	if s.cpus = cpus; cpus == m.cpus {
		cmd.Stdin, cmd.Stderr, observers = m.Stdin, m.Stderr, m.newObservers(m.run.Mode, &opts)
	}
	opts.Procs = cpus
	began := time.Now()
	if s.session, err = m.program.Launch(cmd, opts); err != nil {
		return s, err
	}
	watch(ctx, s.session, cmd.Process.Pid, observers, m.run)
	s.err = cmd.Wait()
	s.wall = time.Since(began)

	const mostShown = 16 << 20
	if s.output, err = io.ReadAll(io.NewSectionReader(out, 0, mostShown)); err != nil {
		return s, err
	}
	return s, timing.ReadResults(io.NewSectionReader(out, 0, 1<<62), func(r *benchfmt.Result) {
		if seconds, ok := r.Value("sec/op"); ok && s.err == nil {
			s.nsPerOp = seconds * float64(time.Second)
			s.timed = time.Duration(s.nsPerOp * float64(r.Iters))
		}
	})
}

var harnessLine = regexp.MustCompile(`^((goos|goarch|pkg|cpu): .*|PASS|(Benchmark\S*\s+)?\s*\d+\t.* ns/op.*)\r?\n$`)

// show passes on what a benchmark printed. Unless -v is set that leaves out the
// testing package's own lines, whose timing the sampling has slowed.
func (m *testRun) show(output []byte) {
	m.Progress.Clear()
	verbose := slices.Contains(m.Flags.Test, "-test.v=true")
	for line := range bytes.Lines(output) {
		if m.Stdout != nil && (verbose || !harnessLine.Match(line)) {
			fmt.Fprintf(m.Stdout, "%s", line)
		}
	}
}
