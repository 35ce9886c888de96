package observe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/pprof/exectrace"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/pprof/profiles"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	// observedTime is short because the busiest traces take twice as long to
	// read as to record.
	observedTime = 300 * time.Millisecond
	observedMax  = 3 * time.Second
)

// A TestCommand returns a command that runs one benchmark, with args after its
// own flags, and that is killed when ctx ends.
type TestCommand func(ctx context.Context, args ...string) *exec.Cmd

// Benchmark runs a benchmark once more, briefly, with the runtime's own
// profiles and tracer on, and adds them to run. They slow a program by a quarter
// or more, which is why they have a run of their own. It takes at most 3 s; a
// failure is a blind spot.
func Benchmark(ctx context.Context, command TestCommand, run *evidence.Run) {
	limited, cancel := context.WithTimeout(ctx, observedMax)
	defer cancel()
	err := observeBenchmark(limited, command, run)
	switch {
	case err == nil || ctx.Err() != nil:
	case limited.Err() != nil:
		run.AddBlindSpot(fmt.Sprintf("there is no execution trace, because a traced run took more than %v: "+
			"shorten the benchmark's set-up, or run 'go test -trace FILE' and then 'hotline report FILE'", observedMax))
	default:
		run.AddBlindSpot("there is no execution trace: " + err.Error())
	}
}

func observeBenchmark(ctx context.Context, command TestCommand, run *evidence.Run) error {
	dir, err := os.MkdirTemp("", "hotline-observe")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	cmd := command(ctx, "-test.benchtime="+observedTime.String(), "-test.count=1", "-test.cpu="+strconv.Itoa(run.CPUs),
		"-test.outputdir="+dir, "-test.trace=trace", "-test.memprofile=allocs", "-test.cpuprofile=",
		"-test.mutexprofile=mutex", "-test.mutexprofilefraction=10",
		"-test.blockprofile=block", "-test.blockprofilerate=10000")
	cmd.Env = append(cmd.Environ(), "GOMAXPROCS="+strconv.Itoa(run.CPUs))
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the benchmark failed under the tracer (%w)", err)
	}

	var errs []error
	for _, name := range []string{"mutex", "block", "allocs"} {
		errs = append(errs, withFile(filepath.Join(dir, name), func(f *os.File) error {
			p, err := profiles.Parse(f)
			if err == nil {
				p.AddTo(run, nil)
			}
			return err
		}))
	}
	if errors.Join(errs...) != nil {
		run.AddBlindSpot("the benchmark's mutex, block or allocation profile could not be read: let TestMain return, or exit only after m.Run")
	}
	err = withFile(filepath.Join(dir, "trace"), func(f *os.File) error {
		return exectrace.Read(ctx, f, run, exectrace.Options{LastRound: true})
	})
	if errors.Is(err, os.ErrNotExist) {
		return errors.New("the benchmark wrote none")
	}
	return err
}

func withFile(name string, use func(*os.File) error) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(f)
}
