package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/hotline-go/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/observe"
)

func reportCommand() *command {
	return &command{
		name: "report", args: "[flags] FILE...",
		summary: "diagnose a saved recording, pprof profiles or an execution trace",
		help: `
Report shows a recording that -save wrote, in any format and on any machine. It
also diagnoses the pprof profiles and execution trace of one run of a program.

	hotline report -html report.html run.hotline
	hotline report cpu.pprof trace.out`,
		parse: withBaselineFile(parseAnywhere),
		setup: func(fs *flag.FlagSet) runFunc {
			var o outputFlags
			o.declare(fs)
			o.baseline.declare(fs)
			return func(ctx context.Context, std stdio, files []string) error {
				if len(files) == 0 {
					return usagef("name a recording, a profile or a trace")
				}
				if err := o.verify(); err != nil {
					return err
				}
				rec, err := load(ctx, files)
				if err != nil {
					return err
				}
				r := diagnose.Diagnose(rec)
				if err := o.write(std, r); err != nil {
					return err
				}
				return o.checked(r)
			}
		},
	}
}

// load reads one recording, or makes one of profiles and traces.
func load(ctx context.Context, files []string) (*evidence.Recording, error) {
	f, err := os.Open(files[0])
	if err != nil {
		return nil, err
	}
	defer f.Close()
	switch rec, err := evidence.Decode(f); {
	case errors.Is(err, evidence.ErrNotRecording):
		return observe.Files(ctx, files)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", files[0], err)
	case len(files) > 1:
		return nil, usagef("%s is a recording, which is complete by itself: give it alone", files[0])
	default:
		return rec, nil
	}
}
