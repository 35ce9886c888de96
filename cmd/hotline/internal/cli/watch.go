package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/hotline-go/hotline/cmd/hotline/internal/host/watch"
)

func watchCommand() *command {
	return &command{
		name: "watch", args: "[flags] PID... | -cgroup PATH | -all",
		summary: "keep the ledger of running processes all day, and save their incidents",
		help: `
Watch samples running Go processes lightly, for as long as it runs. When one of a
process's accounts grows it looks closer, says what it found, and saves a recording
for 'hotline report'. The processes need no change, and are never stopped.

	hotline watch $(pidof server)
	sudo hotline watch -all -listen :9478
	hotline report hotline-recordings`,
		setup: func(fs *flag.FlagSet) runFunc {
			var o watch.Options
			all := fs.Bool("all", false, "watch every Go process that hotline may see, as they come and go")
			fs.StringVar(&o.Targets.Cgroup, "cgroup", "", "watch the Go processes in the cgroup at this `path` and below it, as they come and go")
			fs.StringVar(&o.Dir, "dir", "hotline-recordings", "save recordings in this `directory`")
			keep := fs.String("keep", "256MB", "delete the oldest recordings beyond this `size`")
			listen := fs.String("listen", "", "serve /metrics and /debug/pprof/profile at this `address`; without a host, as in :9478, on loopback only")
			return func(ctx context.Context, std stdio, args []string) error {
				if given := len(args) > 0; *all == (given || o.Targets.Cgroup != "") || given && o.Targets.Cgroup != "" {
					return usagef("name processes by their PIDs, or give one of -cgroup and -all")
				}
				for _, arg := range args {
					pid, err := parsePID(arg)
					if err != nil {
						return err
					}
					o.Targets.PIDs = append(o.Targets.PIDs, pid)
				}
				size, err := humanize.ParseBytes(*keep)
				if err != nil || size < 1e6 {
					return usagef("-keep takes a size of 1MB or more, such as 256MB")
				}
				o.Keep, o.Log = int64(min(size, math.MaxInt64)), std.out
				return runWatch(ctx, std, o, *listen)
			}
		},
	}
}

func parsePID(arg string) (int, error) {
	pid, err := strconv.Atoi(arg)
	if err != nil || pid <= 0 {
		return 0, usagef("%q is not a PID: 'pidof NAME' finds one", arg)
	}
	return pid, nil
}

func runWatch(ctx context.Context, std stdio, o watch.Options, address string) error {
	w, err := watch.New(o)
	if err != nil {
		return err
	}
	if address != "" {
		l, err := watch.Listen(address)
		if err != nil {
			return fmt.Errorf("-listen takes a free address such as :9478: %w", err)
		}
		fmt.Fprintf(std.out, "serving http://%s/metrics\n", l.Addr())
		server := w.Server()
		defer server.Close()
		go func() {
			if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
				fmt.Fprintf(std.err, "hotline watch: metrics are no longer served: %v\n", err)
			}
		}()
	}
	w.Run(ctx)
	return nil
}
