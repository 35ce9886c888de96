package cli

import (
	"context"
	"flag"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine"
)

func attachCommand() *command {
	return &command{
		name: "attach", args: "[flags] PID",
		summary: "find out why a running process does not scale",
		help: `
Attach watches a running Go process, and says what keeps it from using more
cores. The process needs no change or restart, and is never stopped. Ctrl-C ends
the watch early and reports what was seen.

	hotline attach -duration 30s $(pidof server)`,
		setup: func(fs *flag.FlagSet) runFunc {
			var m measureFlags
			m.declare(fs)
			m.declareService(fs)
			duration := fs.Duration("duration", 10*time.Second, "watch for this `duration`")
			return func(ctx context.Context, std stdio, args []string) error {
				if len(args) != 1 {
					return usagef("name one process by its PID")
				}
				pid, err := parsePID(args[0])
				if err != nil {
					return err
				}
				if *duration <= 0 {
					return usagef("-duration must be positive")
				}
				opts, err := m.options(std)
				if err != nil {
					return err
				}
				rec, err := engine.Attach(ctx, pid, *duration, opts)
				if err != nil {
					return err
				}
				return m.finish(std, rec)
			}
		},
	}
}
