package observe

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/pprof/exectrace"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/pprof/profiles"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// Files makes a recording of pprof profiles and execution traces that something
// else took. They are taken to be of one run, and profiles of different executables
// are refused. If the files are recordings, or directories of them, they are merged.
// Each file is read once, so it may be a pipe.
func Files(ctx context.Context, names []string) (*evidence.Recording, error) {
	run := &evidence.Run{Mode: evidence.ModeFile}
	var bases []string
	var build string
	var saved recordings
	names, err := expand(names)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		err := withFile(name, func(f *os.File) (err error) {
			in := bufio.NewReader(f)
			switch head, _ := in.Peek(headSize); {
			case evidence.IsRecording(head) && len(bases) == 0:
				err = saved.add(f, in, len(names) == 1)
			case i > len(bases):
				err = errors.New("it is not a recording, and recordings cannot be combined with other files: give it alone")
			default:
				bases, err = append(bases, filepath.Base(name)), addFile(ctx, in, run, &build)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	if len(bases) == 0 {
		return saved.all()
	}
	run.Program = strings.Join(bases, ", ")
	if t := run.Trace; t != nil {
		run.CPUs = t.Procs
		if run.Profile.Samples == nil {
			run.Profile.Wall, run.Profile.CPU = t.Wall, t.Running+t.GC.Workers
		}
		run.Profile.Goroutines = max(run.Profile.Goroutines, busyGoroutines(t))
	}
	run.AddBlindSpot("profiles and traces hold no addresses, so false and true sharing were not checked and no lock has a name: use 'hotline test', 'run' or 'attach'")
	return &evidence.Recording{Engine: evidence.EngineSample, Runs: []*evidence.Run{run}}, nil
}

// busyGoroutines returns how many Ps a trace's goroutines used or waited for.
func busyGoroutines(t *evidence.Trace) int {
	wanted := t.Running + t.GC.Workers + t.GC.Idle
	for _, p := range t.Parks {
		wanted += p.Idle
	}
	return int(math.Round(float64(wanted) / float64(max(t.Wall, 1))))
}

// headSize is enough of a file to tell its kind.
const headSize = 32

// addFile adds a file to run. build is that of the profiles so far, if they say.
func addFile(ctx context.Context, in *bufio.Reader, run *evidence.Run, build *string) error {
	head, err := in.Peek(headSize)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case len(head) == 0:
		return errors.New("the file is empty: record it again, and let the program finish writing it")
	case evidence.IsRecording(head):
		return errors.New("it is a recording, which cannot be combined with other files: give it alone")
	case exectrace.IsTrace(head) && run.Trace != nil:
		return errors.New("a second execution trace: give one at a time")
	case exectrace.IsTrace(head):
		return exectrace.Read(ctx, in, run)
	case strings.HasPrefix(strings.TrimSpace(string(head)), "<"):
		return errors.New("this is an HTML page, not a profile: fetch an endpoint such as /debug/pprof/profile, with any credentials that it needs")
	}

	p, err := profiles.Parse(in)
	switch {
	case errors.Is(err, profiles.ErrNotProfile):
		return errors.New("not a hotline recording, a pprof profile or an execution trace: make a recording with -save")
	case err != nil:
		return err
	case *build != "" && p.Build() != "" && p.Build() != *build:
		return errors.New("it is a profile of another program or build than the files before it: report on each program by itself")
	case p.Kind == profiles.CPU && run.Profile.Samples != nil, p.Kind == profiles.Allocations && run.Allocations != nil:
		return fmt.Errorf("a second %s profile: merge them first with 'go tool pprof -proto'", p.Kind)
	case p.Empty() && p.Kind == profiles.Contention:
		run.AddBlindSpot("a mutex or block profile is empty, so it was probably off: call runtime.SetMutexProfileFraction(100) and runtime.SetBlockProfileRate(10000)")
	case p.Empty():
		run.AddBlindSpot(fmt.Sprintf("the %s profile is empty: record it under load", p.Kind))
	default:
		p.AddTo(run, nil)
	}
	*build = cmp.Or(*build, p.Build())
	return nil
}

func withFile(name string, use func(*os.File) error) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(f)
}
