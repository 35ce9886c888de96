package cli

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/host/placement"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
	"github.com/hotline-go/hotline/topology"
)

func numaCompareCommand() *command {
	var goFlags target.Flags
	return &command{
		name:    "numa compare",
		args:    "-bench REGEXP [flags] [packages | TEST-BINARY]",
		summary: "time a benchmark with local, remote and interleaved memory",
		help: `
Compare runs each benchmark on one node's CPUs, with its memory on that node, on
the farthest node, and interleaved over the two. The three take turns, and each
ratio comes with an interval. It takes go test's flags too.

	hotline numa compare -bench Lookup ./index
	hotline numa compare -bench . -node 1 ./index.test`,
		parse: goFlags.ParseTest,
		setup: func(fs *flag.FlagSet) runFunc {
			node := nodeFlag(fs, "node", "run on this `node`'s CPUs (default: the first)")
			remote := nodeFlag(fs, "remote", "the `node` for remote memory (default: the farthest)")
			budget := fs.Duration("budget", 15*time.Second, "the most time to spend on a benchmark, after five rounds")
			asJSON := fs.Bool("json", false, "print JSON")
			return func(ctx context.Context, std stdio, args []string) error {
				opts, err := compareOptions(&goFlags, *budget)
				if err != nil {
					return err
				}
				t, err := topology.Discover()
				if err != nil {
					return err
				}
				report := &placement.Comparison{Schema: 1}
				if report.Layouts, err = placement.Layouts(t, *node, *remote); err != nil {
					return err
				}
				progress := terminal.NewProgress(std.err)
				opts.Progress = func(round int, v timing.Variant) { progress.Set("%s: round %d, %s", v.Benchmark, round+1, v.Name) }
				err = eachTestBinary(ctx, &goFlags, args, func(binary *target.Binary) error {
					names, err := binary.Benchmarks(ctx, &goFlags)
					if err != nil {
						return err
					}
					variant := timing.Variant{Path: binary.Path, Args: goFlags.TestArgs(), Dir: binary.Package.Dir}
					return report.Add(ctx, binary.Package.ImportPath, variant, names, opts)
				})
				if progress.Clear(); err != nil {
					return err
				}
				if len(report.Benchmarks) == 0 {
					return fmt.Errorf("no benchmark matches %q; 'go test -list Benchmark' lists them", goFlags.Bench)
				}
				return writeTextOrJSON(std.out, report, *asJSON, report.WriteText)
			}
		},
	}
}

// nodeFlag declares a flag that takes one node. Its value is -1 until it is set.
func nodeFlag(fs *flag.FlagSet, name, usage string) *int {
	node := -1
	fs.Func(name, usage, func(text string) error {
		n, err := strconv.ParseUint(text, 10, 16)
		if node = int(n); err != nil {
			return fmt.Errorf("%q is not a node's number; 'hotline topology' lists them", text)
		}
		return nil
	})
	return &node
}

func compareOptions(f *target.Flags, budget time.Duration) (timing.Options, error) {
	opts := timing.Options{Budget: budget, MinRounds: 5, BenchTime: f.Benchtime}
	switch {
	case f.Bench == "":
		return opts, usagef("choose benchmarks with -bench")
	case f.CPU != "":
		return opts, usagef("-cpu does not apply: GOMAXPROCS fits the node, or is the environment variable if that is lower")
	case budget <= 0:
		return opts, usagef("-budget must be positive, not %v", budget)
	case f.Count != "":
		n, err := strconv.Atoi(f.Count)
		if err != nil || n < 1 {
			return opts, usagef("-count must be a positive number of rounds, not %q", f.Count)
		}
		opts.MinRounds, opts.MaxRounds = n, n
	}
	return opts, nil
}

// eachTestBinary calls use with the test binary that args names, or with that of
// each package. A large machine may have no Go toolchain to build one.
func eachTestBinary(ctx context.Context, f *target.Flags, args []string, use func(*target.Binary) error) error {
	if len(args) == 1 && !strings.HasSuffix(args[0], ".go") {
		if info, err := os.Stat(args[0]); err == nil && info.Mode().IsRegular() {
			if info.Mode()&0o111 == 0 {
				return usagef("%s is not executable; name packages, or a binary from 'go test -c'", args[0])
			}
			path, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			return use(&target.Binary{Path: path, Package: &target.Package{ImportPath: args[0]}})
		}
	}
	packages, err := f.Builder().List(ctx, args)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "hotline-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, p := range packages {
		if !p.HasTests() {
			continue
		}
		binary, err := f.Builder().BuildTest(ctx, p, dir)
		if err != nil {
			return err
		}
		if err := use(binary); err != nil {
			return err
		}
	}
	return nil
}
