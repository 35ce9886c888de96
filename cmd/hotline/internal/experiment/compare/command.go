package compare

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

const commandBudget = 15 * time.Second

// A program is one side's executable and arguments.
type program struct {
	path string
	args []string
}

// Command compares a command by its wall time or, if figure is not nil, by what
// it prints. The command is a main package, which is built on each side, or an
// executable such as a script, which is run in each side's directory.
func (j Job) Command(ctx context.Context, argv []string, figure func(line string) (cost float64, ok bool)) (*Report, error) {
	argv, source, err := j.readCommand(argv)
	if err != nil {
		return nil, err
	}
	return j.run(ctx, !source, func(s *session) error {
		programs, err := s.findPrograms(ctx, argv, source)
		if err != nil {
			return err
		}
		c := newComparison("", "", programs[1].name())
		if s.Model != nil {
			err = s.predict(c, func(i int, o model.Options) (*evidence.Recording, error) {
				words, _ := target.SplitProgram(argv)
				return model.Run(ctx, s.sides[i].flags, slices.Concat(s.sides[i].patterns(words), programs[i].args), o)
			})
		} else {
			err = s.timeCommand(ctx, c, programs, source, figure)
		}
		if err != nil {
			return fmt.Errorf("%s failed in %w", c.Program, err)
		}
		s.report.Comparisons = append(s.report.Comparisons, c)
		return nil
	})
}

func (p program) name() string { return strings.TrimSuffix(filepath.Base(p.path), ".exe") }

// readCommand reports whether a command starts with Go source. It takes "go run"
// off, or the build would be timed too.
func (j *Job) readCommand(argv []string) (rest []string, source bool, err error) {
	if len(argv) > 1 && argv[0] == "go" && argv[1] == "run" {
		if argv, err = j.Flags.ParseRun(new(flag.FlagSet), argv[2:]); err == nil && len(argv) == 0 {
			err = errors.New("no package follows 'go run'")
		}
		return argv, true, err
	}
	_, built := j.Flags.Builder().Executable(argv[0])
	if built && len(j.Flags.Build) > 0 {
		return nil, false, fmt.Errorf("%s is already built, so %s can have no effect", argv[0], j.Flags.Build[0])
	}
	return argv, !built, nil
}

func (s *session) findPrograms(ctx context.Context, argv []string, source bool) (programs [2]program, err error) {
	words, args := target.SplitProgram(argv)
	for i, d := range slices.Backward(s.sides[:]) {
		p := &programs[i]
		for _, arg := range args {
			p.args = append(p.args, s.argument(d, arg))
		}
		if source {
			s.Progress.Set("building %s in %s", words[0], d.name)
			if p.path, err = s.buildProgram(ctx, d, words); err != nil {
				return programs, d.unbuilt(err)
			}
			continue
		}
		p.path, _ = s.sides[1].flags.Builder().Executable(words[0])
		p.path = d.path(p.path)
		if _, err := exec.LookPath(p.path); err != nil && i == 0 {
			return programs, fmt.Errorf("%s is not in %s: name the main package that it is built from, and hotline will build it on each side", words[0], d.name)
		}
	}
	if programs[0].path == programs[1].path {
		s.report.Notes = append(s.report.Notes, fmt.Sprintf("Both sides ran the same %s, each in its own directory.", programs[0].path))
	}
	return programs, nil
}

func (s *session) buildProgram(ctx context.Context, d side, words []string) (string, error) {
	b := d.flags.Builder()
	p, err := b.MainPackage(ctx, d.patterns(words))
	if err != nil {
		return "", err
	}
	binary, err := b.BuildProgram(ctx, p, s.scratch)
	if err != nil {
		return "", err
	}
	return binary.Path, nil
}

// argument returns a side's version of an argument that names a file. Both get
// an input that is outside the repository, or only in the working tree.
func (s *session) argument(d side, arg string) string {
	path := arg
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.tree.From, arg)
	}
	// A bare word may be a subcommand, whatever the files are called.
	if _, err := os.Stat(path); err != nil || !strings.ContainsAny(arg, `./\`) {
		return arg
	}
	if _, err := os.Stat(s.tree.Path(path)); err != nil || s.tree.Path(path) == path {
		return path
	}
	return d.path(arg)
}

func (s *session) timeCommand(ctx context.Context, c *Comparison, programs [2]program, source bool, figure func(string) (float64, bool)) error {
	_, err := s.time(ctx, c, commandBudget, func(cpus int) (v [2]timing.Variant) {
		for i, d := range s.sides {
			v[i] = timing.Variant{
				Name: variantName(d, cpus), Path: programs[i].path, Args: programs[i].args,
				Dir: d.flags.Dir, Env: d.flags.Env, Procs: cpus, Figure: figure,
			}
		}
		return v
	})
	if err != nil {
		return err
	}
	s.diagnose(c, func(i int) (*evidence.Recording, error) {
		if !source {
			return nil, errors.New("that needs a main package in place of the command")
		}
		flags := s.sides[i].flags
		return engine.Run(ctx, append([]string{programs[i].path}, programs[i].args...), engine.Options{
			Flags: target.Flags{Dir: flags.Dir}, Env: append(slices.Clip(flags.Env), "GOMAXPROCS="+strconv.Itoa(s.cpus())), Progress: s.Progress,
		})
	})
	return nil
}
