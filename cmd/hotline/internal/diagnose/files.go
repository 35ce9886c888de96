package diagnose

import "github.com/hotline-go/hotline/cmd/hotline/internal/evidence"

// unseenInFiles says why profiles and a trace cannot clear a program, if they cannot.
func unseenInFiles(run *evidence.Run) string {
	switch t := run.Trace; {
	case t == nil:
		return "a profile can show a cause but cannot rule one out, since it does not show idle CPUs: give an execution trace too, or use 'hotline test', 'run' or 'attach'"
	case ratio(t.Parallel, t.Wall) < minParallel:
		return "two goroutines hardly ever ran at once in the trace, so there was nothing to scale: trace the program under load"
	}
	return ""
}
