package engine

import (
	"bufio"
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
	"strconv"
	"strings"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

const (
	sampledTime  = "2s"
	baselineTime = "700ms"
	roundTime    = "100ms"
	timingBudget = 6 * time.Second
	alpha        = 0.1
	// A timing is precise enough when its interval's ends are this close, and
	// worthless when they are this far apart.
	precise, worthless = 1.15, 2.0
	// flawless is the part of the ideal speed-up above which there is no loss for
	// a trace to explain.
	flawless = 0.9
)

// benchmark samples a benchmark on all CPUs, and then accounts for its scaling.
// Observers slow a program, so the timing has processes of its own.
func (m *testRun) benchmark(ctx context.Context) error {
	m.Progress.Set("%s: sampling on %d CPUs", m.Benchmark, m.cpus)
	opts := m.Sample
	opts.KeepTimeline = true
	all, err := m.sampleBenchmark(ctx, m.cpus, cmp.Or(m.Flags.Benchtime, sampledTime), opts, true)
	if err != nil {
		return err
	}
	all.session.Fill(m.run, all.timed)
	m.run.CPUs = min(m.run.CPUs, m.cpus)
	if all.err != nil {
		m.run.Failure = fmt.Sprintf("the benchmark failed (%v)", all.err)
	}
	if m.run.Failure != "" || m.run.CPUs == 1 || m.SamplesOnly {
		return nil
	}

	m.flags = m.flags.WithoutProfiles()
	if err := m.compareWithOneCPU(ctx, opts); errors.Is(err, timing.ErrNoResult) {
		m.run.AddBlindSpot("its scaling was not timed, because it is skipped or has another name with GOMAXPROCS=1")
	} else if err != nil {
		m.run.Failure = err.Error()
		return nil
	}
	if s := m.run.Scaling; s == nil || s.Speedup < flawless*float64(min(m.run.CPUs, m.run.Profile.Goroutines)) {
		m.Progress.Set("%s: tracing", m.Benchmark)
		observe.Benchmark(ctx, func(ctx context.Context, args ...string) *exec.Cmd {
			return m.benchmarkCommand(ctx, m.cpus, args...)
		}, m.run)
	}
	return nil
}

// compareWithOneCPU adds the timing, and the profile on one CPU.
func (m *testRun) compareWithOneCPU(ctx context.Context, opts sample.Options) error {
	err := m.time(ctx)
	if failed, ok := errors.AsType[*timing.Error](err); ok {
		// What the benchmark printed may hold its data, which a recording must not.
		if !errors.Is(err, timing.ErrNoResult) {
			m.Progress.Clear()
			m.show(strings.NewReader(failed.Output + "\n"))
		}
		return fmt.Errorf("the benchmark failed with %s (%w)", failed.Variant, failed.Err)
	} else if err != nil {
		return err
	}
	m.Progress.Set("%s: sampling on 1 CPU", m.Benchmark)
	opts.NoBursts = true
	one, err := m.sampleBenchmark(ctx, 1, m.benchtime(baselineTime), opts, false)
	if err = cmp.Or(err, one.err); err != nil {
		return fmt.Errorf("the benchmark failed on 1 CPU (%w)", err)
	}
	m.run.Baseline = new(one.session.Profile(m.run, one.timed))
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
	timed   time.Duration // the length of its last round, or zero if unknown
	err     error         // its failure
}

// sampleBenchmark runs the benchmark once under the engine. The main run has the
// observers, and its output is shown.
func (m *testRun) sampleBenchmark(ctx context.Context, cpus int, benchtime string, opts sample.Options, main bool) (s sampled, err error) {
	// A file, unlike a pipe, takes none of hotline's CPU time while it fills.
	out, err := os.CreateTemp(filepath.Dir(m.Path), "output")
	if err != nil {
		return s, err
	}
	defer out.Close()
	cmd := m.benchmarkCommand(ctx, cpus, "-test.benchtime="+benchtime)
	cmd.Stdout, cmd.Stderr = out, out
	var observers []observe.Observer
	if main {
		cmd.Stdin, cmd.Stderr, observers = m.Stdin, m.Stderr, m.newObservers(m.run.Mode)
	}
	if s.session, err = m.program.Launch(cmd, opts); err != nil {
		return s, err
	}
	watch(ctx, s.session, cmd.Process.Pid, observers, m.run)
	s.err = cmd.Wait()

	output := func() io.Reader { return io.NewSectionReader(out, 0, 1<<62) }
	if main || s.err != nil {
		m.Progress.Clear()
		m.show(output())
	}
	return s, timing.ReadResults(output(), func(r *benchfmt.Result) {
		if seconds, ok := r.Value("sec/op"); ok && s.err == nil {
			s.timed = time.Duration(seconds * float64(r.Iters) * float64(time.Second))
		}
	})
}

var harnessLine = regexp.MustCompile(`^((goos|goarch|pkg|cpu): .*|PASS|(Benchmark\S*\s+)?\s*\d+\t.* ns/op.*)\r?\n$`)

// show passes on what a benchmark printed. Unless -v is set that leaves out the
// testing package's own lines, whose timing the sampling has slowed.
func (m *testRun) show(output io.Reader) {
	verbose := slices.Contains(m.Flags.Test, "-test.v=true")
	for r := bufio.NewReader(output); m.Stdout != nil; {
		line, err := r.ReadString('\n')
		if verbose || !harnessLine.MatchString(line) {
			fmt.Fprint(m.Stdout, line)
		}
		if err != nil {
			return
		}
	}
}

// time compares one CPU with all of them.
func (m *testRun) time(ctx context.Context) error {
	var variants []timing.Variant
	for _, cpus := range []int{1, m.cpus} {
		variants = append(variants, timing.Variant{
			Name: fmt.Sprintf("GOMAXPROCS=%d", cpus), Path: m.Path, Dir: m.Package.Dir,
			Args: m.flags.TestArgs(), Procs: cpus, Benchmark: m.Benchmark,
		})
	}
	count, _ := strconv.Atoi(m.Flags.Count) // zero if not given
	result, err := timing.Run(ctx, variants, timing.Options{
		Budget: timingBudget, MinRounds: max(3, count), MaxRounds: max(15, count), BenchTime: m.benchtime(roundTime),
		Enough: func(r *timing.Result) bool { return len(r.Clean()) >= 6 && r.Speedup(0, 1, alpha).Spread() < precise },
		Progress: func(round int, v timing.Variant) {
			m.Progress.Set("%s: timing %s, round %d", m.Benchmark, v.Name, round+1)
		},
	})
	if err != nil {
		return err
	}
	speedup := result.Speedup(0, 1, alpha)
	s := &evidence.Scaling{Speedup: speedup.Value, Low: speedup.Low, High: speedup.High, Spoiled: cmp.Or(result.Spoiled(), speedup.Vague(worthless))}
	for i, v := range variants {
		s.Points = append(s.Points, evidence.ScalingPoint{CPUs: v.Procs, NsPerOp: 1e9 / result.Rate(i, alpha).Value, Rounds: len(result.Clean())})
	}
	m.run.Scaling = s
	return nil
}
