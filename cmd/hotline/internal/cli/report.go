package cli

import (
	"context"
	"flag"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/excerpt"
	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/observe"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

func reportCommand() *command {
	return &command{
		name: "report", args: "[flags] FILE...",
		summary: "diagnose a saved recording, pprof profiles or an execution trace",
		help: `
Report shows a recording that -save wrote, in any format and on any machine. It
also diagnoses the pprof profiles and execution trace of one run of a program.
Several recordings, or directories of them, are merged: the report says which
findings recur, in how many processes and when.

	hotline report -html report.html run.hotline
	hotline report hotline-recordings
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
				r := report.Of(rec)
				if err := o.write(std, r); err != nil {
					return err
				}
				if err := failure(r); err != nil && o.check {
					return err
				}
				return o.checked(r)
			}
		},
	}
}

// load reads recordings as one, or makes one of profiles and traces.
func load(ctx context.Context, files []string) (*evidence.Recording, error) {
	rec, err := observe.Files(ctx, files)
	if err == nil && rec.Runs[0].Mode == evidence.ModeFile && rec.Sources == nil {
		excerpt.Add(rec)
	}
	return rec, err
}
