package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/machine"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/placement"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/placement/plan"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/placement/residency"
	"github.com/hotline-go/hotline/topology"
)

func numaCommand() *command {
	verbs := []*command{numaRunCommand(), numaPagesCommand(), numaCompareCommand(), numaPlanCommand()}
	help := "Numa places programs on the machine's NUMA nodes, and measures the effect.\n\n"
	for _, v := range verbs {
		help += fmt.Sprintf("\t%-14s%s\n", v.name, v.summary)
	}
	return &command{
		name:    "numa",
		args:    "run|pages|compare|plan [flags] [arguments]",
		summary: "place a program on NUMA nodes, or see where its memory is",
		help:    help + "\nRun 'hotline numa run -h', and so on, for their flags.",
		parse:   parseLeading,
		setup: func(*flag.FlagSet) runFunc {
			return func(_ context.Context, std stdio, args []string) error {
				if len(args) == 0 {
					return usagef("say what to do: run, pages, compare or plan")
				}
				for _, v := range verbs {
					if v.name == "numa "+args[0] {
						return exitStatus(v.main(std, args[1:]))
					}
				}
				return usagef("unknown verb %q; choose run, pages, compare or plan", args[0])
			}
		},
	}
}

// listFlag declares a flag that takes a list of CPUs or nodes.
func listFlag(fs *flag.FlagSet, list *topology.Set, name, usage string) {
	fs.Func(name, usage, func(text string) (err error) {
		if *list, err = topology.ParseSet(text); err == nil && list.IsEmpty() {
			err = errors.New("the list is empty; write it like 0-3,8")
		}
		return err
	})
}

func placementFlags(fs *flag.FlagSet) *placement.Request {
	r := new(placement.Request)
	listFlag(fs, &r.Nodes, "node", "use the CPUs and memory of this `list` of nodes, such as 1 or 0-1")
	listFlag(fs, &r.CPUs, "cpus", "use only this `list` of CPUs, such as 0-3,8")
	listFlag(fs, &r.Memory, "mem", "take memory from this `list` of nodes (default: those of the CPUs)")
	fs.StringVar((*string)(&r.Policy), "policy", string(placement.Bind), "the memory `policy`: bind, prefer or interleave")
	fs.BoolVar(&r.Each, "each", false, "one instance on each node; {node} in the command becomes its number")
	return r
}

// saysNothing reports whether r asks for no particular placement.
func saysNothing(r *placement.Request) bool {
	return *r == placement.Request{Policy: r.Policy} && r.Policy != placement.Interleave
}

// writeTextOrJSON writes one of the machine's reports.
func writeTextOrJSON(w io.Writer, report any, asJSON bool, writeText func(io.Writer) error) error {
	if !asJSON {
		return writeText(w)
	}
	return text.JSON(w, report)
}

func numaRunCommand() *command {
	return &command{
		name:    "numa run",
		args:    "[flags] COMMAND [arguments]",
		summary: "run a program on chosen nodes, or once on each",
		help: `
Run starts a program with a CPU affinity, a memory policy and a GOMAXPROCS that
fits them and the CPU quota. hotline then becomes the program, so the PID and
exit status are the program's. With -each it stays, and forwards signals.

	hotline numa run -node 1 ./server
	hotline numa run -policy interleave ./server
	hotline numa run -each ./server -listen :808{node}`,
		parse: parseLeading,
		setup: func(fs *flag.FlagSet) runFunc {
			request := placementFlags(fs)
			dryRun := fs.Bool("n", false, "print the placement, and run nothing")
			return func(ctx context.Context, std stdio, args []string) error {
				if len(args) == 0 && !*dryRun {
					return usagef("name the program to run")
				}
				instances, err := resolveHere(request)
				if err != nil {
					return err
				}
				switch {
				case *dryRun:
					for _, in := range instances {
						fmt.Fprintln(std.out, in)
					}
					return nil
				case request.Each:
					return placement.Supervise(ctx, instances, args, std.out, std.err)
				}
				return instances[0].Exec(args)
			}
		},
	}
}

func resolveHere(request *placement.Request) ([]placement.Instance, error) {
	t, err := topology.Discover()
	if err != nil {
		return nil, err
	}
	if nodes := t.NodesOf(t.Limits.CPUs); saysNothing(request) && nodes.Len() > 1 {
		return nil, usagef("say where: -node with one of %v, -each, or -policy interleave", nodes)
	}
	instances, err := placement.Resolve(t, *request)
	placement.KeepLowerProcs(instances)
	return instances, err
}

func numaPagesCommand() *command {
	return &command{
		name:    "numa pages",
		args:    "[flags] PID",
		summary: "compare where a process's memory is with where it runs",
		help: `
Pages shows each node's share of a process's memory and of its CPU time. It only
reads /proc, and moves nothing.`,
		setup: func(fs *flag.FlagSet) runFunc {
			duration := fs.Duration("duration", time.Second, "how long to watch the threads")
			asJSON := fs.Bool("json", false, "print JSON")
			return func(ctx context.Context, std stdio, args []string) error {
				pid, err := strconv.Atoi(strings.Join(args, " "))
				if err != nil || pid <= 0 {
					return usagef("give one process ID, not %q", strings.Join(args, " "))
				}
				if *duration <= 0 {
					return usagef("-duration must be positive, not %v", *duration)
				}
				t, err := topology.Discover()
				if err != nil {
					return err
				}
				report, err := residency.Observe(ctx, t, pid, *duration)
				if err != nil {
					return err
				}
				return writeTextOrJSON(std.out, report, *asJSON, report.WriteText)
			}
		},
	}
}

func numaPlanCommand() *command {
	return &command{
		name:    "numa plan",
		args:    "[flags] [COMMAND [arguments]]",
		summary: "print systemd, Docker, Compose and Kubernetes settings",
		help: `
Plan prints the settings that give a service a placement: by default, one
instance on each node. It takes the placement flags of 'hotline numa run', and
changes nothing.

	hotline numa plan -name shop -format systemd /usr/bin/shop -listen :808{node}
	hotline numa plan -name shop -image example/shop:1 -format compose
	hotline numa plan -root ./snapshot -node 1`,
		parse: parseLeading,
		setup: func(fs *flag.FlagSet) runFunc {
			request, root := placementFlags(fs), rootFlag(fs)
			formats := fs.String("format", strings.Join(plan.Formats, ","), "the `formats` to print")
			name := fs.String("name", "app", "the service's `name`")
			image := fs.String("image", "", "the container `image` (default: the name)")
			asJSON := fs.Bool("json", false, "print JSON")
			return func(_ context.Context, std stdio, args []string) error {
				t, _, err := machine.Open(*root)
				if err != nil {
					return err
				}
				request.Each = request.Each || saysNothing(request)
				if *image == "" {
					*image = strings.ToLower(*name)
				}
				p, err := plan.New(t, *request, plan.Service{Name: *name, Image: *image, Command: args}, strings.Split(*formats, ","))
				if err != nil {
					return err
				}
				return writeTextOrJSON(std.out, p, *asJSON, p.WriteText)
			}
		},
	}
}
