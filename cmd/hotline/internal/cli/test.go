package cli

import (
	"context"
	"flag"
)

func testCommand() *command {
	var m measureFlags
	return &command{
		name: "test", args: "[flags] [packages] [-args test flags]",
		summary: "find out why benchmarks or tests do not scale",
		help: `
Test builds the packages' benchmarks or tests, runs them, and says what keeps
them from using more cores. Each benchmark is also timed on 1 CPU and on all.

	hotline test -bench Export ./pricing

It takes the flags of 'go test' too, such as -bench, -run, -benchtime, -cpu and
-tags. -bench leaves out the tests, unless -run is given as well.

-engine model counts what the caches of a larger machine would do, on any OS.
Its counts repeat, so they can gate CI:

	hotline test -engine model -cores 64 -bench . ./...
	hotline test -check -baseline hotline.baseline -bench . ./...`,
		parse: withBaselineFile(m.goFlags.ParseTest),
		setup: func(fs *flag.FlagSet) runFunc {
			m.declare(fs)
			m.declareModel(fs)
			return func(ctx context.Context, std stdio, packages []string) error {
				opts, err := m.options(std)
				if err != nil {
					return err
				}
				m.printEach(std, &opts)
				rec, err := m.engine.test(ctx, packages, opts)
				if err != nil {
					return err
				}
				return m.finish(std, rec)
			}
		},
	}
}
