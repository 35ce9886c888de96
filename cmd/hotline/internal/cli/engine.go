package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/probe"
)

// engineFlags choose an engine, and describe the machine that the model stands for.
type engineFlags struct {
	fs      *flag.FlagSet
	engine  evidence.Engine
	model   model.Options
	machine string
}

// The flags that mean something to one engine only.
var (
	modelOnly  = []string{"cores", "line", "nodes", "machine", "seed", "baseline", "write-baseline"}
	sampleOnly = []string{"method", "watch", "debuginfo", "debug-url", "debug-trace"}
)

func (e *engineFlags) declare(fs *flag.FlagSet) {
	e.fs = fs
	fs.Func("engine", "use the engine `sample|model`: sample measures this machine, and model simulates a larger one\n"+
		"(default: sample, but model if one of its flags is given or this is not Linux)", func(s string) error {
		if e.engine = evidence.Engine(s); e.engine != evidence.EngineSample && e.engine != evidence.EngineModel {
			return errors.New("want sample or model")
		}
		return nil
	})
	fs.IntVar(&e.model.Cores, "cores", evidence.ModelCores, "model `N` cores, from 2 to 256")
	fs.IntVar(&e.model.LineSize, "line", evidence.ModelLineSize, "model cache lines of 64, 128 or 256 `bytes`")
	fs.IntVar(&e.model.Nodes, "nodes", 1, "model `N` NUMA nodes, and split the transfers into local and cross-node")
	fs.StringVar(&e.machine, "machine", "", "take the model's latencies from `name`: "+strings.Join(model.MachineNames, ", ")+", or a file saved by 'hotline probe -json'\n"+
		"(default: x86, but arm64 above 32 cores and x86-2s with -nodes)")
	fs.Uint64Var(&e.model.Seed, "seed", 0, "seed the model's schedule with `N`")
}

// given returns the first of some flags that is on the command line.
func (e *engineFlags) given(names ...string) (name string) {
	e.fs.Visit(func(f *flag.Flag) {
		if name == "" && slices.Contains(names, f.Name) {
			name = f.Name
		}
	})
	return name
}

// modelled checks the flags, and reports whether they choose the model engine.
func (e *engineFlags) modelled() (bool, error) {
	canSample := runtime.GOOS == "linux" && (runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64")
	forModel, forSample := e.given(modelOnly...), e.given(sampleOnly...)
	switch {
	case e.engine == evidence.EngineSample && forModel != "":
		return false, usagef("-%s is for -engine model", forModel)
	case e.engine == evidence.EngineSample, e.engine == "" && forModel == "" && canSample:
		return false, nil
	case forSample != "":
		return false, usagef("-%s is for -engine sample", forSample)
	case e.model.Cores == 0 || e.model.LineSize == 0 || e.model.Nodes == 0:
		return false, usagef("-cores, -line and -nodes cannot be 0")
	}
	if err := e.model.Check(); err != nil {
		return false, usageError{err}
	}
	return true, e.findMachine()
}

// findMachine gives the model the machine that -machine names, if it names one.
func (e *engineFlags) findMachine() error {
	m := &e.model
	if e.machine == "" || m.Hardware != nil { // A pipe can be read only once.
		return nil
	}
	if m.Hardware = model.Machine(e.machine, m.Cores, m.Nodes); m.Hardware != nil {
		return nil
	}
	file, err := os.Open(e.machine)
	if errors.Is(err, os.ErrNotExist) {
		return usagef("-machine %s is neither a file nor one of %s", e.machine, strings.Join(model.MachineNames, ", "))
	} else if err != nil {
		return err
	}
	defer file.Close()
	if m.Hardware, err = probe.ReadHardware(file, *model.Machine("x86", m.Cores, m.Nodes)); err != nil {
		return fmt.Errorf("-machine %s: %w", e.machine, err)
	}
	m.Hardware.Name = e.machine
	return nil
}

// test records benchmarks or tests with the chosen engine.
func (e *engineFlags) test(ctx context.Context, packages []string, o engine.Options) (*evidence.Recording, error) {
	switch modelled, err := e.modelled(); {
	case err != nil:
		return nil, err
	case modelled && o.Flags.ProfileFlag() != "":
		return nil, usagef("-%s is for -engine sample: under the model it would show the instrumentation", o.Flags.ProfileFlag())
	case modelled:
		return model.Test(ctx, &o.Flags, packages, e.connected(o))
	}
	return engine.Test(ctx, packages, o)
}

// run records one run of a program with the chosen engine.
func (e *engineFlags) run(ctx context.Context, args []string, o engine.Options) (*evidence.Recording, error) {
	switch modelled, err := e.modelled(); {
	case err != nil:
		return nil, err
	case modelled:
		return model.Run(ctx, &o.Flags, args, e.connected(o))
	}
	return engine.Run(ctx, args, o)
}

func (e *engineFlags) connected(o engine.Options) model.Options {
	m := e.model
	m.Stdin, m.Stdout, m.Stderr, m.Progress = o.Stdin, o.Stdout, o.Stderr, o.Progress
	return m
}
