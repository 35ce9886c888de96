package cli

import (
	"context"
	"flag"

	"github.com/hotline-go/hotline/internal/measure"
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
-tags. -bench leaves out the tests, unless -run is given as well.`,
		parse: m.goFlags.ParseTest,
		setup: func(fs *flag.FlagSet) runFunc {
			m.declare(fs)
			return func(ctx context.Context, std stdio, packages []string) error {
				opts, err := m.options(std)
				if err != nil {
					return err
				}
				rec, err := measure.Test(ctx, packages, opts)
				if err != nil {
					return err
				}
				return m.finish(std, rec)
			}
		},
	}
}
