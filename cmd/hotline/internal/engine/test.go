package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

// Test measures the tests and benchmarks that the flags select in some packages.
// Each benchmark gets processes of its own, and so its own attribution.
func Test(ctx context.Context, patterns []string, o Options) (*evidence.Recording, error) {
	cpus := cmp.Or(o.Flags.MostCPUs(), runtime.GOMAXPROCS(0))
	dir, err := os.MkdirTemp("", "hotline")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	defer o.Progress.Clear()
	tests, err := o.Flags.Builder().Tests(ctx, &o.Flags, patterns, dir, o.Progress.Set)
	if err != nil {
		return nil, err
	}

	var runs []*evidence.Run
	var open binaries
	defer open.close()
	for _, t := range tests {
		run, err := o.test(ctx, &open, t, cpus)
		// A shared machine changes its speed from one second to the next.
		if err == nil && ctx.Err() == nil && o.Unsure != nil && run.Scaling != nil && o.Unsure(run) {
			run, err = o.test(ctx, &open, t, cpus)
		}
		if err != nil && len(runs) > 0 && ctx.Err() != nil {
			runs[len(runs)-1].Failure = "interrupted before the next benchmark"
			break
		} else if err != nil {
			return nil, err
		}
		if runs = append(runs, run); ctx.Err() != nil {
			run.Failure = "interrupted"
			break
		}
		if o.Measured != nil {
			o.Progress.Clear()
			o.Measured(newRecording(run), tests)
		}
	}
	return newRecording(runs...), nil
}

// Benchmark measures one benchmark that is already built.
func Benchmark(ctx context.Context, t target.Test, o Options) (*evidence.Recording, error) {
	defer o.Progress.Clear()
	var open binaries
	defer open.close()
	run, err := o.test(ctx, &open, t, cmp.Or(o.Flags.MostCPUs(), runtime.GOMAXPROCS(0)))
	if err != nil {
		return nil, err
	}
	return newRecording(run), nil
}

// A testRun is the measurement of one test in progress.
type testRun struct {
	*Options
	target.Test
	flags   *target.Flags // for the next process
	program *sample.Program
	run     *evidence.Run
	cpus    int
	// setUp is what a benchmark's process takes outside its last round, if that is known.
	// patience is the most that a process on fewer CPUs may take.
	setUp, patience time.Duration
}

// binaries keeps the last test binary open, for its next benchmark.
type binaries struct {
	path    string
	program *sample.Program
}

func (b *binaries) open(path string) (_ *sample.Program, err error) {
	if b.program == nil || b.path != path {
		b.close()
		b.path = path
		b.program, err = sample.Open(path)
	}
	return b.program, err
}

func (b *binaries) close() {
	if b.program != nil {
		b.program.Close()
	}
}

func (o *Options) test(ctx context.Context, from *binaries, t target.Test, cpus int) (*evidence.Run, error) {
	program, err := from.open(t.Path)
	if err != nil {
		return nil, err
	}
	run := &evidence.Run{Mode: evidence.ModeTest, Package: t.Package.ImportPath, Module: t.Package.Module.Path, Benchmark: t.Benchmark}
	m := &testRun{Options: o, Test: t, flags: &o.Flags, program: program, run: run, cpus: cpus}
	if t.Benchmark == "" {
		return run, m.tests(ctx)
	}
	return run, m.benchmark(ctx)
}

// command returns a command that runs the test binary on some CPUs.
func (m *testRun) command(ctx context.Context, cpus int, args ...string) *exec.Cmd {
	n := strconv.Itoa(cpus)
	cmd := m.Command(ctx, m.flags, append([]string{"-test.cpu=" + n}, args...)...)
	// -test.cpu alone comes too late for what sizes itself at start-up.
	cmd.Env = append(cmd.Environ(), "GOMAXPROCS="+n)
	return cmd
}

// tests samples a package's tests, which run once, as under "go test".
func (m *testRun) tests(ctx context.Context) error {
	cmd := m.command(ctx, m.cpus, "-test.run="+m.Flags.Run, "-test.count="+cmp.Or(m.Flags.Count, "1"))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = m.Stdin, m.Stdout, m.Stderr
	m.Progress.Clear()
	opts := m.Sample
	opts.Procs = m.cpus
	observers := m.newObservers(m.run.Mode, &opts)
	session, err := m.program.Launch(cmd, opts)
	if err != nil {
		return err
	}
	watch(ctx, session, cmd.Process.Pid, observers, m.run)
	err = cmd.Wait()
	session.Fill(m.run, 0)
	m.run.CPUs = min(m.run.CPUs, m.cpus)
	if err != nil {
		m.run.Failure = fmt.Sprintf("the tests failed (%v)", err)
	}
	return nil
}
