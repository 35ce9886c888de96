package model

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/model/names"
	"github.com/hotline-go/hotline/internal/model/sim"
	"github.com/hotline-go/hotline/internal/model/wire"
	"github.com/hotline-go/hotline/internal/target"
)

const interrupted = "interrupted"

// pipeSize lets the program run on while the model catches up.
const pipeSize = 1 << 20

// settings returns the value of wire.EnvSettings.
func (e *engine) settings(pipe uintptr) string {
	set := [wire.SetCount]uint64{
		wire.SetPipe:     uint64(pipe),
		wire.SetCores:    uint64(e.Cores),
		wire.SetReach:    uint64(e.LineSize / wire.Unit),
		wire.SetSeed:     e.Seed,
		wire.SetQuantum:  256,
		wire.SetSlack:    8,
		wire.SetHeat:     64,
		wire.SetWake:     100,
		wire.SetSlice:    20_000,
		wire.SetTickTime: 100, // A second of -benchtime is ten million ticks.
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
	exit := cmd.Wait()
	switch {
	case err != nil:
		return nil, err
	case !result.Started && ctx.Err() != nil:
		return nil, ctx.Err()
	case !result.Started:
		return nil, fmt.Errorf("%s ended before the model could start in it (%v)", binary.Package.ImportPath, cmd.ProcessState)
	}

	runs := result.Runs
	if failure := describeExit(ctx, exit); failure != "" {
		if result.Unfinished || len(runs) == 0 {
			runs = append(runs, &evidence.Run{CPUs: e.Cores, LineSize: e.LineSize, Model: new(evidence.Model)})
		}
		runs[len(runs)-1].Failure = failure
	}
	for _, run := range runs {
		run.Package, run.Module = binary.Package.ImportPath, binary.Package.Module.Path
		run.GoVersion, _, _ = strings.Cut(e.env.GOVERSION, " ")
		run.Model.Nodes, run.Model.Seed = e.Nodes, e.Seed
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
	cmd.Env = append(cmd.Environ(), wire.EnvSettings+"="+e.settings(pass(cmd, w)))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = e.Stdin, e.Stdout, e.Stderr
	cmd.WaitDelay = 5 * time.Second
	cmd.Cancel = func() error {
		// Ctrl-C at a terminal has reached the program already, and many
		// programs take a second signal as an order not to finish.
		time.AfterFunc(time.Second, func() {
			if cmd.Process.Signal(os.Interrupt) != nil {
				_ = cmd.Process.Kill() // It has ended, or this is Windows.
			}
		})
		return nil
	}
	if err := cmd.Start(); err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

func describeExit(ctx context.Context, err error) string {
	switch {
	case ctx.Err() != nil:
		return interrupted
	case err != nil && err != exec.ErrWaitDelay: //nolint:errorlint // Wait returns this error itself.
		return "the program failed: " + err.Error()
	}
	return ""
}
