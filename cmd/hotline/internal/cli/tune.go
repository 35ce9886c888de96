package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os/user"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/host/daemon"
	"github.com/hotline-go/hotline/internal/tune/protocol"
)

type tuneFlags struct {
	daemon.Options
	socket, metrics string
	duration        time.Duration
	json, verbose   bool
}

func tuneCommand() *command {
	return &command{
		name: "tune", args: "[flags] [PID...]",
		summary: "divide a host's CPUs among Go processes, or suggest a GOMAXPROCS",
		help: `
Tune is gomaxd, a daemon that divides the host's CPUs among the Go processes that
ask it, and adapts each one's GOMAXPROCS within its share. A process asks with

	gomax.Start(gomax.Daemon(""))

and goes back to its own controller if the daemon fails. Given PIDs, tune instead
watches those processes and prints advice. It changes only processes that ask.

	hotline tune -allow www-data -metrics localhost:9477
	hotline tune "$(pidof -s server)"`,
		setup: func(fs *flag.FlagSet) runFunc {
			var t tuneFlags
			fs.StringVar(&t.socket, "socket", protocol.DefaultSocket, "listen on this Unix socket `file`")
			fs.Func("allow", "also serve these `users`: comma-separated names or IDs, or all; root and the daemon's user can always connect", t.allow)
			fs.StringVar(&t.metrics, "metrics", "", "serve Prometheus metrics at /metrics on this `address`")
			fs.IntVar(&t.MaxTraced, "ebpf", 8, "time the run-queue waits of up to `n` processes with eBPF")
			fs.DurationVar(&t.duration, "duration", 5*time.Second, "with PIDs, watch for this `duration`")
			fs.BoolVar(&t.json, "json", false, "print the advice, or the daemon's log, as JSON")
			fs.BoolVar(&t.verbose, "v", false, "log trials too")
			return func(ctx context.Context, std stdio, args []string) error {
				if err := t.verify(fs, len(args) > 0); err != nil {
					return err
				}
				t.Log = t.logger(std.err)
				if len(args) > 0 {
					return t.advise(ctx, std.out, args)
				}
				return t.serve(ctx)
			}
		},
	}
}

func (t *tuneFlags) allow(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name == "all" {
			t.AllUsers = true
			continue
		}
		if u, err := user.Lookup(name); err == nil {
			name = u.Uid
		}
		uid, err := strconv.ParseUint(name, 10, 32)
		if err != nil {
			return fmt.Errorf("there is no user %q: give the number that 'id -u' prints", name)
		}
		t.Users = append(t.Users, int(uid))
	}
	return nil
}

func (t *tuneFlags) verify(fs *flag.FlagSet, advising bool) (err error) {
	fs.Visit(func(f *flag.Flag) {
		switch {
		case advising && (f.Name == "socket" || f.Name == "allow" || f.Name == "metrics"):
			err = usagef("-%s is for the daemon, which takes no PIDs", f.Name)
		case !advising && f.Name == "duration":
			err = usagef("-duration is for advice: name a process by its PID")
		}
	})
	switch {
	case t.MaxTraced < 0:
		return usagef("-ebpf must not be negative")
	case t.duration < time.Second:
		return usagef("-duration must be at least 1s")
	}
	return err
}

func (t *tuneFlags) logger(w io.Writer) *slog.Logger {
	var opts slog.HandlerOptions
	if t.verbose {
		opts.Level = slog.LevelDebug
	}
	if t.json {
		return slog.New(slog.NewJSONHandler(w, &opts))
	}
	return slog.New(slog.NewTextHandler(w, &opts))
}

func (t *tuneFlags) serve(ctx context.Context) error {
	d, err := daemon.New(t.Options)
	if err != nil {
		return err
	}
	socket, release, err := daemon.Listen(t.socket)
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: run it as root, or give -socket a path that you may write", err)
	}
	if err != nil {
		return err
	}
	defer release()
	defer socket.Close()

	where := []any{"socket", t.socket}
	if t.metrics != "" {
		l, err := net.Listen("tcp", t.metrics)
		if err != nil {
			return fmt.Errorf("-metrics takes a free address such as localhost:9477: %w", err)
		}
		mux := http.NewServeMux()
		mux.Handle("GET /metrics", d)
		server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
		defer server.Close()
		go func() {
			if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
				t.Log.Error("metrics are no longer served", "error", err)
			}
		}()
		where = append(where, "metrics", "http://"+l.Addr().String()+"/metrics")
	}
	t.Log.Info("listening", where...)
	d.Serve(ctx, socket)
	return nil
}

// advise watches all the processes at once. If one fails, the others still get their advice.
func (t *tuneFlags) advise(ctx context.Context, w io.Writer, args []string) error {
	pids := make([]int, len(args))
	for i, arg := range args {
		var err error
		if pids[i], err = strconv.Atoi(arg); err != nil || pids[i] <= 0 {
			return usagef("%q is not a PID: 'pidof NAME' finds one", arg)
		}
	}
	advice, errs := make([]daemon.Advice, len(pids)), make([]error, len(pids))
	var watching sync.WaitGroup
	for i, pid := range pids {
		watching.Go(func() {
			advice[i], errs[i] = daemon.Advise(ctx, pid, t.duration, i < t.MaxTraced, t.Log.With("pid", pid))
		})
	}
	watching.Wait()

	report := struct {
		Schema    int             `json:"schema"`
		Processes []daemon.Advice `json:"processes"`
	}{Schema: 1}
	for i, a := range advice {
		if errs[i] == nil {
			report.Processes = append(report.Processes, a)
		}
	}
	if report.Processes == nil {
		return errors.Join(errs...)
	}
	return errors.Join(append(errs, writeTextOrJSON(w, report, t.json, func(w io.Writer) (err error) {
		for _, a := range report.Processes {
			err = errors.Join(err, a.WriteText(w))
		}
		return err
	}))...)
}
