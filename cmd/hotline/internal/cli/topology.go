package cli

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/host/machine"
	"github.com/hotline-go/hotline/topology"
)

func topologyCommand() *command {
	return &command{
		name:    "topology",
		args:    "[flags]",
		summary: "show packages, NUMA nodes, caches, cores and CPU limits",
		help: `
Topology draws the machine as a tree, and says which CPUs, memory and CPU quota
a process started from here may use.

	hotline topology
	hotline topology -root ./snapshot -json
	hotline topology -watch`,
		setup: func(fs *flag.FlagSet) runFunc {
			root := rootFlag(fs)
			asJSON := fs.Bool("json", false, "print JSON")
			everyCore := fs.Bool("v", false, "give every core a line of its own")
			watch := fs.Bool("watch", false, "keep running, and report hot-plug, cpuset and quota changes; with -json, one document per line")
			return func(ctx context.Context, std stdio, args []string) error {
				if len(args) > 0 {
					return usagef("unexpected argument %q; to read a snapshot, use -root", args[0])
				}
				t, fsys, err := machine.Open(*root)
				switch {
				case err != nil:
					return err
				case *watch:
					return watchTopology(ctx, std, fsys, *asJSON, *everyCore)
				case *asJSON:
					return machine.WriteJSON(std.out, t, false)
				}
				return machine.WriteText(std.out, t, *everyCore)
			}
		},
	}
}

func rootFlag(fs *flag.FlagSet) *string {
	return fs.String("root", "", "read the machine from a `directory` with a copy of its sys and proc")
}

func watchTopology(ctx context.Context, std stdio, fsys fs.FS, asJSON, everyCore bool) error {
	var last *topology.Topology
	for t, err := range topology.Watch(ctx, fsys, time.Second/4) {
		switch {
		case err != nil:
			fmt.Fprintln(std.err, "hotline topology:", err)
			continue
		case asJSON:
			err = machine.WriteJSON(std.out, t, true)
		case last == nil:
			err = machine.WriteText(std.out, t, everyCore)
		default:
			for _, change := range machine.Changes(last, t) {
				_, err = fmt.Fprintln(std.out, time.Now().Format(time.TimeOnly), change)
			}
		}
		if last = t; err != nil {
			return err
		}
	}
	return nil
}
