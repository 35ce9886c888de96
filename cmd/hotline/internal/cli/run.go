package cli

import (
	"context"
	"flag"
)

func runCommand() *command {
	var m measureFlags
	return &command{
		name: "run", args: "[flags] PACKAGE-or-BINARY [arguments]",
		summary: "find out why a program does not scale, by running it once",
		help: `
Run runs a Go program exactly once, and when it exits says what kept it from
using more cores. The program keeps its input, output and signals, so end a
server with Ctrl-C as usual.

	hotline run ./cmd/indexer -workers 16

Build flags such as -tags come before the program, and its own flags after it.`,
		parse: withBaselineFile(m.goFlags.ParseRun),
		setup: func(fs *flag.FlagSet) runFunc {
			m.declare(fs)
			m.declareModel(fs)
			m.declareService(fs)
			return func(ctx context.Context, std stdio, args []string) error {
				if len(args) == 0 {
					return usagef("name a main package or an executable")
				}
				opts, err := m.options(std)
				if err != nil {
					return err
				}
				rec, err := m.engine.run(ctx, args, opts)
				if err != nil {
					return err
				}
				return m.finish(std, rec)
			}
		},
	}
}
