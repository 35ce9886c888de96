package cli

import (
	"context"
	"flag"
	"os"
	"strconv"

	"github.com/hotline-go/hotline/cmd/hotline/internal/host/doctor"
)

func doctorCommand() *command {
	return &command{
		name:    "doctor",
		args:    "[flags] [PID]",
		summary: "check what works on this machine, and which settings slow a program",
		help: `
Doctor tries each of hotline's engines, and checks GOMAXPROCS against the CPU
quota, container awareness, NUMA balancing, and the limits on files, the accept
queue and ports. It looks at the process PID or, without one, at the module in
the current directory. It changes nothing, and prints a fix for each problem.`,
		setup: func(fs *flag.FlagSet) runFunc {
			asJSON := fs.Bool("json", false, "print JSON")
			return func(ctx context.Context, std stdio, args []string) (err error) {
				pid := 0
				if len(args) > 1 {
					return usagef("give at most one PID")
				}
				if len(args) == 1 {
					if pid, err = strconv.Atoi(args[0]); err != nil || pid <= 0 {
						return usagef("%q is not a PID", args[0])
					}
				}
				dir, err := os.Getwd()
				if err != nil {
					return err
				}
				report, err := doctor.Examine(ctx, pid, dir)
				if err != nil {
					return err
				}
				return writeTextOrJSON(std.out, report, *asJSON, report.WriteText)
			}
		},
	}
}
