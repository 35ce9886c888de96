// Package model is the model engine. It builds a program with every memory
// access instrumented, runs it as if on many cores, and counts what their caches
// would do. It needs only the go command: no cgo, privilege or hardware support.
//
// Package patch makes the build, eventlog carries the program's events, sim runs
// them through mesi, and names says what the contended memory is called.
package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/excerpt"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

const building = "building %s for the model (the first build takes longest)"

// Options describe the modelled machine, and connect the program. The zero
// value is the default machine, with the program's output discarded.
type Options struct {
	Cores    int
	LineSize int
	Nodes    int // if above 1, transfers are split into local and cross-node
	Seed     uint64
	// Hardware gives the machine its latencies. If it is nil, they follow from Cores and Nodes.
	Hardware *evidence.Hardware

	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Progress       *terminal.Progress
}

// Check reports an option that is out of range.
func (o Options) Check() error {
	o = o.withDefaults()
	switch {
	case o.Cores < 2 || o.Cores > eventlog.MaxCores:
		return fmt.Errorf("-cores must be from 2 to %d, not %d", eventlog.MaxCores, o.Cores)
	case !slices.Contains([]int{64, 128, 256}, o.LineSize):
		return fmt.Errorf("-line must be 64, 128 or 256, not %d", o.LineSize)
	case o.Nodes < 0 || o.Nodes > o.Cores:
		return fmt.Errorf("-nodes must be from 1 to the number of cores (%d), not %d", o.Cores, o.Nodes)
	}
	return nil
}

func (o Options) withDefaults() Options {
	o.Cores, o.LineSize = cmp.Or(o.Cores, evidence.ModelCores), cmp.Or(o.LineSize, evidence.ModelLineSize)
	return o
}

// Test models the benchmarks and tests that f selects in some packages. Each benchmark is one
// run, and so are all the tests of one package. If a package fails or ctx ends, the recording
// holds what was seen until then, and a run's Failure says why.
func Test(ctx context.Context, f *target.Flags, patterns []string, o Options) (*evidence.Recording, error) {
	return testOn(ctx, f, patterns, o, nil)
}

// Curve models the benchmarks that f selects on parts of one machine. The sizes end with o.Cores,
// and each benchmark has a run for each, in that order.
func Curve(ctx context.Context, f *target.Flags, patterns []string, o Options, sizes []int) ([]*evidence.Run, error) {
	o.Hardware = o.withDefaults().hardware()
	rec, err := testOn(ctx, f, patterns, o, sizes[:len(sizes)-1])
	if err != nil {
		return nil, err
	}
	for _, run := range rec.Runs {
		if run.Failure != "" {
			return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s on %d modelled cores: %s", cmp.Or(run.Benchmark, run.Package), run.Model.Cores, run.Failure))
		}
	}
	return rec.Runs, nil
}

// testOn is Test, which also runs the benchmarks on some smaller numbers of cores first.
func testOn(ctx context.Context, f *target.Flags, patterns []string, o Options, smaller []int) (*evidence.Recording, error) {
	if f.CPU != "" {
		return nil, errors.New("-cpu cannot be used with the model engine: set the number of cores with -cores")
	}
	e, err := newEngine(ctx, f.Builder(), o)
	if err != nil {
		return nil, err
	}
	defer e.close()
	packages, err := f.Builder().List(ctx, patterns)
	if err != nil {
		return nil, err
	}

	var runs []*evidence.Run
	var others []string
	for _, p := range slices.DeleteFunc(packages, func(p *target.Package) bool { return !p.HasTests() }) {
		e.Progress.Set(building, p.ImportPath)
		binary, err := e.builder.BuildTest(ctx, p, e.dir)
		if err == nil {
			runs, err = e.test(ctx, f, binary, smaller, runs)
		}
		if ctx.Err() != nil && len(runs) > 0 {
			runs[len(runs)-1].Failure = interrupted
			break
		} else if err != nil {
			return nil, err
		}
		if len(runs) == 0 {
			others = append(others, binary.AllBenchmarks(ctx, f)...)
		}
		os.Remove(binary.Path)
	}
	if len(runs) == 0 {
		return nil, target.NothingSelected(f, cmp.Or(strings.Join(patterns, " "), "."), others)
	}
	for _, run := range runs {
		run.Mode = evidence.ModeTest
	}
	return recording(runs), nil
}

// test appends a test binary's runs. The counts repeat, so -count is ignored.
func (e *engine) test(ctx context.Context, f *target.Flags, binary *target.Binary, smaller []int, runs []*evidence.Run) ([]*evidence.Run, error) {
	var more []*evidence.Run
	tests, err := binary.RunsTests(ctx, f)
	if tests {
		more, err = e.observe(ctx, binary, binary.Command(ctx, f, "-test.run="+f.Run), false)
	}
	if runs = append(runs, more...); err != nil || f.Bench == "" {
		return runs, err
	}
	start := time.Now()
	first := len(runs)
	for _, cores := range append(slices.Clip(smaller), e.Cores) {
		more, err = e.benchmarks(ctx, f, binary, cores)
		if runs = append(runs, more...); err != nil || ctx.Err() != nil {
			return runs, err
		}
	}
	return runs, e.calibrate(ctx, f, binary, runs[first:], time.Minute+4*time.Since(start))
}

// benchmarks runs a binary's benchmarks on some of the machine's cores. Few cores reach a steady
// state sooner, so they get a shorter run.
func (e *engine) benchmarks(ctx context.Context, f *target.Flags, binary *target.Binary, cores int) ([]*evidence.Run, error) {
	part := *e
	part.Cores = cores
	benchtime := time.Second
	if cores > 1 {
		benchtime = max(benchtime/4, benchtime*time.Duration(cores)/time.Duration(e.Cores))
	}
	return part.observe(ctx, binary, binary.Command(ctx, f, "-test.run=^$", "-test.bench="+f.Bench, "-test.benchtime="+cmp.Or(f.Benchtime, benchtime.String())), true)
}

// Run models one run of a program: a main package or its files, followed by its
// arguments. Signals that hotline gets go on to the program, which decides when to exit.
func Run(ctx context.Context, f *target.Flags, args []string, o Options) (*evidence.Recording, error) {
	program, args := target.SplitProgram(args)
	if _, built := f.Builder().Executable(program[0]); built {
		return nil, fmt.Errorf("%s is already built, and the model engine has to build from source: name its main package", program[0])
	}
	e, err := newEngine(ctx, f.Builder(), o)
	if err != nil {
		return nil, err
	}
	defer e.close()
	p, err := f.Builder().MainPackage(ctx, program)
	if err != nil {
		return nil, err
	}
	e.Progress.Set(building, p.ImportPath)
	binary, err := e.builder.BuildProgram(ctx, p, e.dir)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(binary.Path, args...)
	cmd.Dir = f.Dir
	e.relay = target.NewRelay()
	defer e.relay.Stop()
	runs, err := e.observe(context.WithoutCancel(ctx), binary, cmd, false)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		run.Mode, run.Program = evidence.ModeRun, strings.TrimSuffix(filepath.Base(binary.Path), ".exe")
	}
	return recording(runs), nil
}

func recording(runs []*evidence.Run) *evidence.Recording {
	rec := &evidence.Recording{
		Engine: evidence.EngineModel, Time: time.Now().UTC().Truncate(time.Second), Runs: runs,
		Machine: evidence.Machine{OS: runtime.GOOS, Arch: runtime.GOARCH},
	}
	excerpt.Add(rec)
	return rec
}
