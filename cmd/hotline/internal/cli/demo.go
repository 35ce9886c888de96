package cli

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/cli/demo"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

func demoCommand() *command {
	return &command{
		name: "demo", args: "[flags]",
		summary: "try hotline on a built-in program, before and after its fix",
		help: `
Demo builds a small program that gains little from a second core, measures it as
'hotline test' would, and then measures it again with one line added.`,
		setup: func(fs *flag.FlagSet) runFunc {
			var m measureFlags
			m.declare(fs)
			m.engine.declare(fs)
			keep := fs.String("dir", "", "write the program to this new `directory`, to try other commands on it")
			return func(ctx context.Context, std stdio, args []string) error {
				if len(args) > 0 {
					return usagef("demo takes no arguments: measure your own code with 'hotline test'")
				}
				dir := *keep
				if dir == "" {
					temp, err := os.MkdirTemp("", "hotline")
					if err != nil {
						return err
					}
					defer os.RemoveAll(temp)
					dir = filepath.Join(temp, "demo")
				}
				return runDemo(ctx, std, &m, dir)
			}
		},
	}
}

func runDemo(ctx context.Context, std stdio, m *measureFlags, dir string) error {
	// The demo is its own module, whatever workspace the user is in.
	m.goFlags = target.Flags{Dir: dir, Bench: "Export", Env: []string{"GOWORK=off", "GOFLAGS="}}
	opts, err := m.options(std)
	if err != nil {
		return err
	}
	if err := demo.Write(dir); err != nil {
		return err
	}
	out := m.targetOutput(std)
	fmt.Fprintf(out, "One goroutine converts prices while another settles payments. They share no variable.\n"+
		"Measuring that (%s), and the same with one line added (%s).\n\n", demo.Before, demo.After)
	rec, err := m.engine.test(ctx, []string{demo.Before, demo.After}, opts)
	if err != nil {
		return err
	}
	defer concludeDemo(out, rec)
	return m.finish(std, rec)
}

func concludeDemo(w io.Writer, rec *evidence.Recording) {
	fmt.Fprintf(w, "\nThe added line, in front of settled:\n\n    %s\n", demo.Cure)
	if len(rec.Runs) < 2 {
		return
	}
	if rec.Engine == evidence.EngineModel {
		runs := diagnose.Diagnose(rec).Runs
		fmt.Fprintf(w, "\nWith it, the model counts %s line transfers per operation instead of %s.\n",
			text.TwoDigits(runs[1].Model.TransfersPerOp), text.TwoDigits(runs[0].Model.TransfersPerOp))
		if before, after := runs[0].Model.NsPerOp, runs[1].Model.NsPerOp; before > 0 && after > 0 {
			fmt.Fprintf(w, "It predicts %sx the speed on %d cores.\n", text.TwoDigits(before/after), runs[1].CPUs)
		}
	}
	before, after := rec.Runs[0].Scaling, rec.Runs[1].Scaling
	if before != nil && after != nil && before.Spoiled == "" && after.Spoiled == "" {
		last := len(after.Points) - 1
		fmt.Fprintf(w, "\nWith it, the benchmark ran at %.1fx the speed on %d CPUs.\n",
			before.Points[last].NsPerOp/after.Points[last].NsPerOp, after.Points[last].CPUs)
	}
}
