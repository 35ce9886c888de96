package cli

import (
	"context"
	"errors"
	"flag"
	"os"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/repair/fix"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

func fixCommand() *command {
	var f fixFlags
	return &command{
		name: "fix", args: "-bench REGEXP [flags] [packages]",
		summary: "rewrite the code that limits a benchmark, and measure the gain",
		help: `
Fix diagnoses benchmarks as 'hotline test' does, and changes the code at fault. It
pads false sharing, stripes a counter, replaces a mutex with an atomic, a read
lock or a sharded map, moves work out of a critical section, builds a constant
value once, and pools a scratch buffer.

It declines a change that the program could notice, and names the line in the way.
It runs the tests of every package of yours that depends on a changed one, and
times before against after. It prints a diff only if the gain is significant, and
then diagnoses again, until nothing more is gained. It changes no file without -w.

	hotline fix -bench Export ./pricing
	hotline fix -bench Export ./pricing | git apply

It takes the flags of 'go test' too. -run and -skip choose the tests that a
change must pass, and -benchtime sets the length of each timing. With
-engine model padding is judged by modelled cache-line transfers, not timed.`,
		parse: f.goFlags.ParseTest,
		setup: func(fs *flag.FlagSet) runFunc {
			f.declare(fs)
			f.engine.declare(fs)
			fs.BoolVar(&f.writeTree, "w", false, "write the verified changes to your own files")
			return f.run
		},
	}
}

type fixFlags struct {
	measureFlags
	writeTree bool
}

func (f *fixFlags) run(ctx context.Context, std stdio, packages []string) error {
	if f.goFlags.Bench == "" {
		return usagef("name the benchmark that shows the problem, with -bench: a change is kept only if it makes one faster")
	}
	opts, err := f.options(std)
	if err != nil {
		return err
	}
	modelled, err := f.engine.modelled()
	if err != nil {
		return err
	}
	if err := fix.Check(ctx, &f.goFlags); err != nil {
		return err
	}
	// A profile is of the diagnosis. The runs that prove a change must not overwrite it.
	job := fix.Job{Flags: f.goFlags.WithoutProfiles(), Patterns: packages, Started: time.Now(), Prover: fix.Timer{}, Timer: fix.Timer{}, Progress: opts.Progress}
	if modelled {
		job.Prover = fix.Counter{Machine: f.engine.model}
	}
	// Standard output is for the diff, and -run is for the tests that check it.
	opts.Stdout, opts.Flags.Run = std.err, ""
	job.Diagnose = func(ctx context.Context, b target.Builder) (*diagnose.Report, error) {
		opts := opts
		opts.Flags = *opts.Flags.WithoutProfiles().With(b)
		rec, err := f.engine.test(ctx, packages, opts)
		if err != nil {
			return nil, err
		}
		r := report.Of(rec)
		return r, failure(r)
	}
	rec, err := f.engine.test(ctx, packages, opts)
	if err != nil {
		return err
	}
	r := report.Of(rec)
	if err := errors.Join(f.writeFiles(r), failure(r)); err != nil {
		return err
	}
	result, err := fix.Run(ctx, job, r)
	if err != nil {
		return err
	}
	if f.writeTree {
		err = result.Write()
	}
	if err := errors.Join(err, f.print(std, result)); err != nil {
		return err
	}
	return f.checked(r)
}

func (f *fixFlags) print(std stdio, result *fix.Result) error {
	if f.json {
		return result.WriteJSON(std.out)
	}
	cwd, err := os.Getwd()
	if err != nil {
		return err
	}
	return result.WriteText(std.out, cwd)
}
