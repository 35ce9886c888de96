package cli

import (
	"context"
	"errors"
	"flag"
	"io"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/probe"
	"github.com/hotline-go/hotline/topology"
)

func probeCommand() *command {
	return &command{
		name:    "probe",
		args:    "[flags]",
		summary: "measure core-to-core, memory and wake-up latencies",
		help: `
Probe measures what sharing costs on this machine: a cache line passing between
cores, each MESI transition, atomic against plain accesses, the reach of false
sharing, memory on each node, each core's speed, and wake-ups and preemption.

It takes seconds on a small machine, and under a minute on any. It keeps CPUs
busy meanwhile, so run it on a quiet machine, or choose idle CPUs with -cpus.

	hotline probe -html probe.html
	hotline probe -cpus 0-7 -only latency,mesi`,
		setup: func(fs *flag.FlagSet) runFunc {
			var opts probe.Options
			listFlag(fs, &opts.CPUs, "cpus", "measure only this `list` of CPUs, such as 0-3,8")
			fs.Func("only", "run only these `tests`, from "+strings.Join(probe.Tests(), ","), func(list string) error {
				opts.Only = append(opts.Only, strings.Split(list, ",")...)
				return nil
			})
			asJSON := fs.Bool("json", false, "print JSON")
			html := fs.String("html", "", "also write a page with heat maps to this `file`")
			return func(ctx context.Context, std stdio, args []string) error {
				if len(args) > 0 {
					return usagef("unexpected argument %q", args[0])
				}
				t, err := topology.Discover()
				if err != nil {
					return err
				}
				progress := terminal.NewProgress(std.err)
				opts.Progress = func(test string) { progress.Set("probing: %s", test) }
				report, err := probe.Run(ctx, t, opts)
				if progress.Clear(); err != nil {
					return err
				}
				err = writeTextOrJSON(std.out, report, *asJSON, func(w io.Writer) error { return probe.WriteText(w, report, terminal.ColorsFor(w)) })
				if *html != "" {
					err = errors.Join(err, atomicfile.Write(*html, func(w io.Writer) error { return probe.WriteHTML(w, report) }))
				}
				return err
			}
		},
	}
}
