package model

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/names"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/sim"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

const interrupted = "interrupted"

// pipeSize lets the program run on while the model catches up.
const pipeSize = 1 << 20

// settings returns the value of eventlog.EnvSettings.
func (e *engine) settings(pipe uintptr) string {
	set := [eventlog.SetCount]uint64{
		eventlog.SetPipe:     uint64(pipe),
		eventlog.SetCores:    uint64(e.Cores),
		eventlog.SetReach:    uint64(e.LineSize / eventlog.Unit),
		eventlog.SetSeed:     e.Seed,
		eventlog.SetQuantum:  512,
		eventlog.SetSlack:    4,
		eventlog.SetHeat:     1536,
		eventlog.SetWake:     1000,
		eventlog.SetSlice:    20_000,
		eventlog.SetTickTime: 100, // A second of -benchtime is ten million ticks.
	}
	words := make([]string, len(set))
	for i, n := range set {
		words[i] = strconv.FormatUint(n, 10)
	}
	return strings.Join(words, ",")
}

// observe runs an instrumented program, and the model beside it.
func (e *engine) observe(ctx context.Context, binary *target.Binary, cmd *exec.Cmd, benchmarks bool) ([]*evidence.Run, error) {
	e.Progress.Clear()
	stream, err := e.start(cmd)
	if err != nil {
		return nil, err
	}
	result, err := sim.Run(stream, sim.Config{
		Cores: e.Cores, LineSize: e.LineSize, Nodes: e.Nodes, Benchmarks: benchmarks,
		Namer: &names.Namer{Binary: binary.Path, SourceFile: e.sourceFile(binary.Package)},
	})
	stream.Close() // After an error, the program goes on without the model.
	if waitErr := cmd.Wait(); cmd.ProcessState == nil {
		return nil, waitErr
	}
	switch {
	case err != nil:
		return nil, err
	case !result.Started && ctx.Err() != nil:
		return nil, ctx.Err()
	case !result.Started:
		return nil, fmt.Errorf("%s ended before the model could start in it (%v)", binary.Package.ImportPath, cmd.ProcessState)
	}

	runs := result.Runs
	explained := !result.Unfinished && slices.ContainsFunc(runs, func(r *evidence.Run) bool { return r.Failure != "" })
	if failure := e.describeExit(ctx, cmd); failure != "" && !explained {
		if benchmarks { // None of those that finished is to blame.
			runs = append(runs, &evidence.Run{CPUs: e.Cores, LineSize: e.LineSize, Model: new(evidence.Model)})
		}
		runs[len(runs)-1].Failure = failure
	}
	for _, run := range runs {
		run.Package, run.Module = binary.Package.ImportPath, binary.Package.Module.Path
		run.GoVersion, _, _ = strings.Cut(e.env.GOVERSION, " ")
		run.Model.Cores, run.Model.Nodes, run.Model.Seed, run.Model.Hardware = e.Cores, e.Nodes, e.Seed, e.hardware()
	}
	return runs, nil
}

// start starts a program, and returns its stream of events.
func (e *engine) start(cmd *exec.Cmd) (stream *os.File, err error) {
	stream, w, err := newPipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	cmd.Env = append(cmd.Environ(), eventlog.EnvSettings+"="+e.settings(pass(cmd, w)))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = e.Stdin, e.Stdout, e.Stderr
	cmd.WaitDelay = time.Second // for children that keep its output open
	if err := cmd.Start(); err != nil {
		stream.Close()
		return nil, err
	}
	if e.relay != nil {
		e.relay.To(cmd.Process)
	}
	return stream, nil
}

// describeExit says how a program failed, if it did.
func (e *engine) describeExit(ctx context.Context, cmd *exec.Cmd) string {
	switch {
	case ctx.Err() != nil:
		return interrupted
	case cmd.ProcessState.Success():
		return ""
	case e.relay == nil:
		return fmt.Sprintf("the tests failed (%v)", cmd.ProcessState)
	case e.relay.Ended(cmd.ProcessState): // Ctrl-C is the ordinary way to end a server.
		return ""
	}
	return fmt.Sprintf("%s failed (%v)", filepath.Base(cmd.Path), cmd.ProcessState)
}
