package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"io"
	"path/filepath"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/compare"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/compare/view"
	httpload "github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load/ramp"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

func compareCommand() *command {
	o := new(compareFlags)
	return &command{
		name:    "compare",
		args:    "[flags] -bench REGEXP [packages] | -- PROGRAM [args] | -url URL -- SERVER [args] | BEFORE AFTER",
		summary: "measure a change against a git revision, and say what it cured",
		help: `
Compare times the working tree against a git revision in interleaved rounds, on
one CPU and on all. It gives the speed-up with its interval, both ledgers, and
the findings that are cured or new. It builds the revision in a temporary copy,
and never touches the working tree, the index or the stash.

	hotline compare -bench Get ./cache
	hotline compare -base main -check -markdown pr.md -bench . ./...
	hotline compare -rate '(\S+) files/s' -- ./cmd/indexer ./docs
	hotline compare -url http://localhost:8080/items -- ./cmd/shop
	hotline compare before.hotline after.hotline

PROGRAM and SERVER are a main package, which is built on each side, or a script,
which is run in each side's directory. BEFORE and AFTER are saved recordings.

With -bench it also takes go test's flags, such as -tags, -benchmem and -args.
With -engine model it predicts the gain on a larger machine.`,
		parse: o.parse,
		setup: func(fs *flag.FlagSet) runFunc {
			o.declare(fs)
			return o.run
		},
	}
}

type compareFlags struct {
	job     compare.Job
	engine  engineFlags
	figure  scale.Figure
	request requestFlags
	load    compare.Load

	json, check          bool
	html, markdown, save string

	command   []string
	loadFlags []string // the names of those that need -url
}

func (o *compareFlags) declare(fs *flag.FlagSet) {
	fs.StringVar(&o.job.Base, "base", "HEAD", "compare with this git `revision`")
	fs.StringVar(&o.job.Flags.Bench, "bench", "", "compare the benchmarks that match this `regexp`, as for go test")
	parsedFlag(fs, &o.job.Flags.Benchtime, parseBenchTime, "benchtime", "run each process for this `time`, or N times for Nx (default: 40ms, or more after a long set-up)")
	parsedFlag(fs, &o.job.Budget, between(ramp.MinDuration, ramp.MaxDuration), "budget",
		"the most `time` to spend on each timing, after five rounds (default 12s; 15s for a program, 30s for a server)")
	fs.StringVar(&o.job.Flags.Count, "count", "", "run exactly `n` rounds, whatever the budget")
	fs.StringVar(&o.job.Flags.CPU, "cpu", "", "compare on `n` CPUs and on one (default: all CPUs)")
	fs.BoolVar(&o.job.Diagnose, "ledger", true, "diagnose both sides too; -ledger=false only times them")
	parsedFlag(fs, &o.figure, scale.RateFigure, "rate", "read a rate per second from the program's output, using the first group of this `regexp`")
	parsedFlag(fs, &o.figure, scale.TimeFigure, "time", "read a duration from the command's output, using the first group of this `regexp`")
	fs.BoolVar(&o.json, "json", false, "print JSON")
	fs.BoolVar(&o.check, "check", false, "exit with 1 if anything is slower, or else with 3 if anything is inconclusive")
	fs.StringVar(&o.html, "html", "", "also write the report as a web page to `file`")
	fs.StringVar(&o.markdown, "markdown", "", "also write the report as Markdown to `file`")
	fs.StringVar(&o.save, "save", "", "also write the timings to `file` in Go's benchmark format, for 'benchstat -col side'")
	o.engine.declare(fs)
	fs.Lookup("engine").Usage = "use the engine `sample|model`: sample times this machine, and model predicts for a larger one\n(default: sample, but model if one of its flags is given)"

	load := new(flag.FlagSet)
	o.request.declare(load)
	parsedFlag(load, &o.load.Clients, upTo(ramp.MaxClients), "c", "keep `n` clients busy (default: 16 for each CPU)")
	parsedFlag(load, &o.load.Duration, between(ramp.MinDuration, ramp.MaxDuration), "duration", "load each side for this `time` in a round (default 500ms)")
	o.load.MaxErrors = 0.01
	parsedFlag(load, &o.load.MaxErrors, parsePercent, "max-errors", "give up if over this `percentage` of the requests fail (default 1%)")
	o.loadFlags = declareForURL(fs, load)
}

func (o *compareFlags) parse(fs *flag.FlagSet, args []string) (operands []string, err error) {
	if args, o.command, err = cutCommand(args); err != nil {
		return nil, err
	}
	return o.job.Flags.ParseTest(fs, args)
}

// refuse returns an error if one of some flags was given.
func (o *compareFlags) refuse(what string, names ...string) error {
	if name := o.engine.given(names...); name != "" {
		return usagef("-%s does not apply to %s", name, what)
	}
	return nil
}

func (o *compareFlags) run(ctx context.Context, std stdio, args []string) error {
	o.job.Progress = terminal.NewProgress(std.err)
	r, failure := o.measure(ctx, std, args)
	if r == nil {
		return failure
	}
	// One bad output must not lose the others.
	errs := []error{failure}
	if o.json {
		errs = append(errs, text.JSON(std.out, r))
	} else {
		errs = append(errs, view.Text(std.out, r, terminal.ColorsFor(std.out)))
	}
	write := func(name string, format func(io.Writer, *compare.Report) error) {
		if name != "" {
			errs = append(errs, atomicfile.Write(name, func(w io.Writer) error { return format(w, r) }))
		}
	}
	write(o.html, view.HTML)
	write(o.markdown, view.Markdown)
	write(o.save, view.Benchstat)
	switch err := errors.Join(errs...); {
	case err != nil:
		return err
	case o.check && r.Verdict == timing.Slower:
		return exitStatus(exitCheckFailed)
	case o.check && r.Verdict == timing.Inconclusive:
		return exitStatus(exitInconclusive)
	}
	return nil
}

// timingOnly are the flags that mean something only when hotline times both sides.
var timingOnly = []string{"budget", "count", "cpu", "ledger", "rate", "time", "save"}

func (o *compareFlags) measure(ctx context.Context, std stdio, args []string) (*compare.Report, error) {
	goFlags, loaded := &o.job.Flags, o.engine.given("url", "urls") != ""
	if o.command == nil && !loaded && slices.ContainsFunc(args, scale.IsFile) {
		return o.recordings(ctx, args)
	}
	// Timing needs no engine, so the model is not the default anywhere.
	if o.engine.engine == evidence.EngineModel || o.engine.given(modelOnly...) != "" {
		if err := o.refuse("the model engine", slices.Concat(timingOnly, []string{"url", "urls"})...); err != nil {
			return nil, err
		} else if _, err := o.engine.modelled(); err != nil {
			return nil, err
		}
		o.job.Model = &o.engine.model
	}
	needsURL := slices.DeleteFunc(o.loadFlags, func(name string) bool { return name == "timeout" && o.command == nil })
	switch name := o.engine.given(needsURL...); {
	case name != "" && !loaded:
		return nil, usagef("-%s needs -url", name)
	case loaded && o.command == nil:
		return nil, usagef("-url needs the server's main package after --, so that each side can be built and started")
	case o.command == nil:
		return o.benchmarks(ctx, args)
	case len(args) > 0:
		return nil, usagef("%s comes before --, where only flags belong (a benchmark's own flags follow -args)", args[0])
	case len(goFlags.Test) > 0 || goFlags.Run != "":
		return nil, usagef("the flags of 'go test' do not apply to a program: put its own after its name")
	case o.engine.given("rate") != "" && o.engine.given("time") != "":
		return nil, usagef("use -rate or -time, not both")
	}
	if err := o.refuse("a program after --", "bench", "benchtime"); err != nil {
		return nil, err
	} else if !loaded {
		return o.job.Command(ctx, o.command, o.figure)
	}
	spec, err := o.request.read(std.in)
	if err = cmp.Or(o.refuse("a server, which is compared by its throughput", "rate", "time"), err); err != nil {
		return nil, err
	}
	if o.load.Target, err = httpload.New(spec); err != nil {
		return nil, err
	}
	return o.job.Server(ctx, o.command, o.load)
}

func (o *compareFlags) benchmarks(ctx context.Context, packages []string) (*compare.Report, error) {
	goFlags := &o.job.Flags
	switch {
	case goFlags.Bench == "" && len(packages) == 2 && len(filepath.Ext(packages[0])) > 1:
		return o.recordings(ctx, packages) // whose error names the missing file
	case goFlags.Bench == "":
		return nil, usagef("give -bench REGEXP, a program after --, or two recordings; a revision follows -base")
	case len(goFlags.WithoutProfiles().Test) < len(goFlags.Test):
		return nil, usagef("profiling would slow what is timed: take profiles with 'hotline test'")
	case o.engine.given("timeout") != "":
		goFlags.Test = append(goFlags.Test, "-test.timeout="+o.request.spec.Timeout.String())
	}
	if err := o.refuse("a benchmark, which is compared by its ns/op", "rate", "time"); err != nil {
		return nil, err
	}
	return o.job.Benchmarks(ctx, packages)
}

func (o *compareFlags) recordings(ctx context.Context, files []string) (*compare.Report, error) {
	if len(files) != 2 {
		return nil, usagef("give two recordings: the one before the change, and the one after it")
	}
	if err := o.refuse("recordings", slices.Concat(timingOnly, modelOnly, o.loadFlags, []string{"base", "bench", "benchtime", "engine"})...); err != nil {
		return nil, err
	}
	var recs [2]*evidence.Recording
	for i, name := range files {
		var err error
		if recs[i], err = load(ctx, []string{name}); err != nil {
			return nil, err
		}
	}
	return compare.Recordings([2]string(files), recs)
}
