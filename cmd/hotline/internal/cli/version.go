package cli

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
)

func versionCommand() *command {
	return &command{
		name: "version", args: "[-json]",
		summary: "print hotline's version",
		help: `
Version prints hotline's version and commit, and the Go that built it. Fix, layout
and vet can type-check code for that Go release and earlier ones.`,
		setup: func(fs *flag.FlagSet) runFunc {
			asJSON := fs.Bool("json", false, "print JSON")
			return func(_ context.Context, std stdio, args []string) error {
				if len(args) > 0 {
					return usagef("version takes no arguments")
				}
				if *asJSON {
					return json.NewEncoder(std.out).Encode(currentBuild())
				}
				_, err := fmt.Fprintln(std.out, currentBuild())
				return err
			}
		},
	}
}
