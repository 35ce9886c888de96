package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load/ramp"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target"
)

func scaleCommand() *command {
	o := new(scaleOptions)
	return &command{
		name:    "scale",
		args:    "[flags] -bench REGEXP [packages] | -- COMMAND [args] | -url URL [-- SERVER [args]] | FILE...",
		summary: "sweep GOMAXPROCS, GOGC, a parameter or load, and fit the curve",
		help: `
Scale times benchmarks or a command at each GOMAXPROCS, in interleaved rounds
and a process for each value. It names the best setting, and fits Amdahl's law
and the Universal Scalability Law. Given files in Go's benchmark format ("-" is
standard input), it does the same for their results and compares the files.

	hotline scale -bench Get ./cache
	hotline scale -bench Get -gogc 50,100,400 ./cache
	hotline scale -bench Pool -param workers ./pool
	hotline scale -bench Get -go go1.25.7,local ./cache
	hotline scale -rate '(\S+) files/s' -- ./indexer ./docs
	hotline scale laptop.txt server.txt

With -bench it also takes go test's flags, such as -tags, -benchmem and -args.

With -engine model it predicts a benchmark's curve on a larger machine.

	hotline scale -engine model -cores 64 -bench Get ./cache

With -url it raises the load on an HTTP server until the throughput stops
following, and reports that knee. Given the server's PID, or a command that
starts it, it also diagnoses the server there.

	hotline scale -url http://localhost:8080/items -pid $(pidof shop)
	hotline scale -url http://localhost:8080/items -rate 1k,2k,4k
	hotline scale -url http://localhost:8080/items -cpu 1,2,4 -- ./shop`,
		setup: func(fs *flag.FlagSet) runFunc {
			o.declare(fs)
			return o.run
		},
		parse: o.parse,
	}
}

type scaleOptions struct {
	sweep      scale.Sweep
	goFlags    target.Flags
	toolchains []string
	figure     scale.Figure
	rate       string // a regexp for a command, or a list for -url
	load       loadOptions
	engine     engineFlags
	predict    []int
	asJSON     bool
	html, save string

	command []string
	given   []string // the names of the flags that were set
}

func (o *scaleOptions) declare(fs *flag.FlagSet) {
	fs.StringVar(&o.goFlags.Bench, "bench", "", "the benchmarks to run, or to keep from the files (a `regexp`, as for go test)")
	parsedFlag(fs, &o.sweep.BenchTime, parseBenchTime, "benchtime", "run each process for this `time`, or N times for Nx (default 200ms)")
	fs.DurationVar(&o.sweep.Budget, "budget", 15*time.Second, "the `time` to spend on each benchmark, after three rounds;\nwith -url, the most for the whole sweep, if given")
	fs.StringVar(&o.sweep.Param, "param", "", "sweep the parameter `name` of sub-benchmarks such as name=8; 'last' for the last part of their names;\nwith files, 'gomaxprocs' if a final -8 is GOMAXPROCS")
	fs.BoolVar(&o.asJSON, "json", false, "print JSON")
	fs.StringVar(&o.html, "html", "", "also write a page with charts to `file`")
	fs.StringVar(&o.save, "save", "", "also write the measurements to `file`, in Go's benchmark format")
	parsedFlag(fs, &o.sweep.CPUs, scale.ParseCPUs, "cpu", "the `list` of GOMAXPROCS values, such as 1,2,4 or 1-8 (default: from 1 to all CPUs)")
	parsedFlag(fs, &o.sweep.GOGC, scale.ParseGOGC, "gogc", "sweep this `list` of GOGC values, such as 50,100,off")
	parsedFlag(fs, &o.predict, scale.ParseCPUs, "predict", "evaluate the fitted curve at this `list` of CPU counts (default: 2 and 4 times the most measured)")
	fs.StringVar(&o.rate, "rate", "", "read a rate per second from the command's output, using the first group of this `regexp`;\n"+
		"with -url, send at each of a list of fixed rates, such as 500,1k,2k")
	parsedFlag(fs, &o.figure, scale.TimeFigure, "time", "read a duration from the command's output, using the first group of this `regexp`")
	parsedFlag(fs, &o.sweep.Rounds, parseRounds, "count", "run exactly `n` rounds, whatever the budget")
	fs.Func("go", "compare this `list` of toolchains: versions such as go1.26.1, local, or paths of go commands", func(list string) error {
		o.toolchains = strings.Split(list, ",")
		return nil
	})
	o.load.declare(fs)
	o.engine.declare(fs)
	fs.Lookup("engine").Usage = "with `model`, predict the curve up to -cores, beside the points that this machine can time"
}

// parsedFlag declares a flag whose value parse reads.
func parsedFlag[T any](fs *flag.FlagSet, value *T, parse func(string) (T, error), name, usage string) {
	fs.Func(name, usage, func(text string) (err error) {
		*value, err = parse(text)
		return err
	})
}

func parseBenchTime(text string) (string, error) {
	d, _ := time.ParseDuration(text)
	count, isCount := strings.CutSuffix(text, "x")
	if n, _ := strconv.Atoi(count); d <= 0 && (!isCount || n <= 0) {
		return "", errors.New("want a duration such as 500ms, or a count such as 100x")
	}
	return text, nil
}

func parseRounds(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("want a number of rounds, 1 or more")
	}
	return n, nil
}

// cutCommand splits a command line at "--", unless that belongs to a test's own arguments.
func cutCommand(args []string) (before, command []string, err error) {
	i := slices.Index(args, "--")
	if i < 0 || slices.Contains(args[:i], "-args") {
		return args, nil, nil
	} else if i == len(args)-1 {
		return nil, nil, errors.New("no command follows --")
	}
	return args[:i], args[i+1:], nil
}

func (o *scaleOptions) parse(fs *flag.FlagSet, args []string) (operands []string, err error) {
	if args, o.command, err = cutCommand(args); err != nil {
		return nil, err
	}
	operands, err = o.goFlags.ParseTest(fs, args)
	fs.Visit(func(f *flag.Flag) { o.given = append(o.given, f.Name) })
	if len(o.goFlags.Build)+len(o.goFlags.Test)+len(o.goFlags.Args) > 0 {
		word := slices.Concat(o.goFlags.Build, o.goFlags.Test, []string{"-args"})[0]
		name, _, _ := strings.Cut(strings.TrimPrefix(word[1:], "test."), "=")
		o.given = append(o.given, name)
	}
	return operands, err
}

func (o *scaleOptions) gave(name string) bool { return slices.Contains(o.given, name) }

// only refuses any flag but the named ones and those that choose the output.
func (o *scaleOptions) only(what string, names ...string) error {
	for _, name := range o.given {
		if !slices.Contains(append(names, "json", "html", "predict"), name) {
			return usagef("-%s does not apply to %s", name, what)
		}
	}
	return nil
}

func (o *scaleOptions) run(ctx context.Context, std stdio, args []string) error {
	o.sweep.Progress = terminal.NewProgress(std.err)
	if o.modelled() {
		return o.runModel(ctx, std, args)
	}
	if o.gave("url") || o.gave("urls") {
		return o.runLoad(ctx, std, args)
	}
	if err := o.withoutLoad(args); err != nil {
		return err
	}
	if len(args) == 1 && o.command == nil && scale.IsFile(args[0]) {
		text, err := scale.ReadText(args[0], std.in)
		if err != nil {
			return err
		} else if ramp.IsSaved(text) {
			return o.showLoad(std, args[0], text)
		}
		if info, err := os.Stat(args[0]); err != nil || !info.Mode().IsRegular() {
			args[0], std.in = "-", bytes.NewReader(text) // a pipe can be read only once
		}
	}
	results, failure := o.measure(ctx, std, args)
	if results == nil || results.Empty() {
		return failure
	}
	// A sweep can take minutes, so one bad output must not lose the others.
	errs := []error{failure}
	if o.save != "" {
		errs = append(errs, atomicfile.Write(o.save, results.Write))
	}
	report, err := scale.Analyze(results, o.predict)
	if err != nil {
		return cmp.Or(failure, err)
	}
	return errors.Join(append(errs, o.write(std, report))...)
}

// A sweepReport is the result of any kind of sweep.
type sweepReport interface {
	WriteText(io.Writer) error
	WriteJSON(io.Writer) error
	WriteHTML(io.Writer) error
}

func (o *scaleOptions) write(std stdio, report sweepReport) error {
	write := report.WriteText
	if o.asJSON {
		write = report.WriteJSON
	}
	err := write(std.out)
	if o.html != "" {
		err = errors.Join(err, atomicfile.Write(o.html, report.WriteHTML))
	}
	return err
}

func (o *scaleOptions) measure(ctx context.Context, std stdio, args []string) (*scale.Results, error) {
	switch bench := o.goFlags.Bench; {
	case o.sweep.Budget <= 0:
		return nil, usagef("-budget must be positive")
	case o.gave("rate") && o.gave("time"):
		return nil, usagef("use -rate or -time, not both")
	case o.command != nil && len(args) > 0:
		return nil, usagef("%s comes before --, where only flags belong (a benchmark's own flags follow -args)", args[0])
	case o.command != nil:
		if err := o.only("a command", "cpu", "gogc", "rate", "time", "count", "budget", "save"); err != nil {
			return nil, err
		}
		return o.timeCommand(ctx)
	case len(args) > 0 && (bench == "" || slices.ContainsFunc(args, scale.IsFile)):
		results, err := scale.ReadFiles(args, std.in, bench, o.sweep.Param)
		if err := cmp.Or(err, o.only("result files", "bench", "param")); err != nil {
			return nil, err
		}
		return results, results.Failure()
	case bench == "":
		return nil, usagef("give -bench REGEXP, -url URL, a command after --, or files of benchmark results")
	case o.goFlags.ProfileFlag() != "":
		return nil, usagef("-%s would slow what is timed, and each run would overwrite the last one's file: take profiles with 'hotline test'", o.goFlags.ProfileFlag())
	case o.figure != nil:
		return nil, usagef("-rate and -time apply to a command after --; a benchmark is measured by its ns/op")
	}
	return o.sweep.Benchmarks(ctx, &o.goFlags, args, o.toolchains)
}

// timeCommand sweeps the command after --. It builds the program of "go run"
// beforehand, or the build would be timed with it.
func (o *scaleOptions) timeCommand(ctx context.Context) (*scale.Results, error) {
	argv, flags := o.command, target.Flags{Dir: o.goFlags.Dir}
	if o.figure != nil || len(argv) < 3 || argv[0] != "go" || argv[1] != "run" {
		return o.sweep.Command(ctx, flags.Dir, argv, o.figure)
	}
	dir, err := os.MkdirTemp("", "hotline")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	var path string
	if argv, err = flags.ParseRun(new(flag.FlagSet), argv[2:]); err == nil && len(argv) == 0 {
		err = errors.New("no package is named")
	} else if err == nil {
		path, argv, err = flags.Builder().Program(ctx, argv, dir)
	}
	if err != nil {
		return nil, fmt.Errorf("building the program of 'go run', so as not to time its build: %w", err)
	}
	return o.sweep.Command(ctx, flags.Dir, append([]string{path}, argv...), nil)
}
