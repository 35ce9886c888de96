package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/scrape"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/serve"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/view"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

func gateCommand() *command {
	o := &gateOptions{base: gateSide{flag: "base"}, canary: gateSide{flag: "canary"}}
	return &command{
		name: "gate", args: "[flags] -base A -canary B",
		summary: "compare a canary with a baseline, and pass or fail it",
		help: `
Gate compares the CPU, mutex and allocation profiles of two builds over several
windows, and the error rate, latency and GC pauses of two services. Each side is
the URL of a service with net/http/pprof, or files: pprof profiles, one for each
window, or recordings. It exits with 0 for pass, 1 for fail and 3 for
inconclusive, and names the functions to blame.

	hotline gate -base http://stable:6060 -canary http://canary:6060
	hotline gate -base 'old/*.pprof' -canary 'new/*.pprof' -html diff.html
	hotline gate -listen :9120 -base http://stable:6060 -canary http://canary:6060

With -listen it keeps comparing, and serves the verdict to Argo Rollouts at
/verdict and to Flagger at /flagger.`,
		setup: func(fs *flag.FlagSet) runFunc {
			o.declare(fs)
			return o.run
		},
		parse: o.parse,
	}
}

type gateOptions struct {
	base, canary   gateSide
	config, listen string
	settings       []func(*config.Config) error // the flags, which override the file
	asJSON         bool
	html, markdown string
}

type gateSide struct {
	flag          string
	inputs        []string
	metrics, save string
}

func (o *gateOptions) declare(fs *flag.FlagSet) {
	for role, side := range map[string]*gateSide{"baseline": &o.base, "canary": &o.canary} {
		fs.Func(side.flag, "the "+role+": a `URL or files` (a glob or a directory)", func(input string) error {
			side.inputs = append(side.inputs, input)
			return nil
		})
		fs.StringVar(&side.metrics, side.flag+"-metrics", "", "the `URL` of the "+role+"'s Prometheus metrics (default: /metrics on the same server)")
		fs.StringVar(&side.save, "save-"+side.flag, "", "save the "+role+"'s windows in `file`, for use in a later comparison")
	}
	fs.StringVar(&o.config, "config", "", "read limits and metrics from a YAML `file`")
	fs.StringVar(&o.listen, "listen", "", "serve the verdict at `address`, on loopback unless it names a host (alone: "+serve.DefaultAddress+")")
	fs.BoolVar(&o.asJSON, "json", false, "print the report as JSON")
	fs.StringVar(&o.html, "html", "", "also write a page with differential flame graphs to `file`")
	fs.StringVar(&o.markdown, "markdown", "", "also write the report as Markdown to `file`")

	setting := func(name, usage string, set func(*config.Config, string) error) {
		fs.Func(name, usage, func(text string) error {
			o.settings = append(o.settings, func(c *config.Config) error { return set(c, text) })
			return set(config.Default(), text)
		})
	}
	defaults := config.Default()
	setting("windows", fmt.Sprintf("take `n` windows of a service (default %d)", defaults.Windows), func(c *config.Config, text string) error {
		n, _ := strconv.Atoi(text)
		return c.SetWindows(n)
	})
	setting("window", fmt.Sprintf("the `length` of a window (default %v)", defaults.Window), func(c *config.Config, text string) error {
		d, err := time.ParseDuration(text)
		if err != nil {
			return errors.New("want a duration such as 5s")
		}
		return c.SetWindow(d)
	})
	setting("skip", "skip this `list` of checks, such as errors,latency", func(c *config.Config, text string) error {
		for name := range strings.SplitSeq(text, ",") {
			if err := c.SkipCheck(name); err != nil {
				return err
			}
		}
		return nil
	})
}

// parse lets -listen stand alone, and -base and -canary take all the words
// that follow them, which is what a shell makes of a glob without quotes.
func (o *gateOptions) parse(fs *flag.FlagSet, args []string) ([]string, error) {
	var words []string
	var side string // the flag that the last word belongs to
	for i, arg := range args {
		name, _, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch isFlag := strings.HasPrefix(arg, "-"); {
		case !isFlag && side != "" && words[len(words)-1] != side:
			words = append(words, side)
		case !isFlag:
		case name == "base" || name == "canary":
			if side = "-" + name; !hasValue {
				arg = side
			}
		case name == "listen" && !hasValue && (i+1 == len(args) || strings.HasPrefix(args[i+1], "-")):
			arg, side = "-listen="+serve.DefaultAddress, ""
		default:
			side = ""
		}
		words = append(words, arg)
	}
	return parseAnywhere(fs, words)
}

func (o *gateOptions) run(ctx context.Context, std stdio, args []string) error {
	files := []*fileOutput{{flag: "html", name: o.html}, {flag: "markdown", name: o.markdown}, {flag: "save-base", name: o.base.save}, {flag: "save-canary", name: o.canary.save}}
	switch {
	case len(args) > 0 || len(o.base.inputs) == 0 || len(o.canary.inputs) == 0:
		return usagef("give the two sides as -base A -canary B")
	case o.listen != "" && (o.asJSON || slices.ContainsFunc(files, func(f *fileOutput) bool { return f.name != "" })):
		return usagef("-listen writes no report: it serves JSON at /verdict, and the page at /")
	}
	cfg, err := o.configure()
	if err != nil {
		return err
	}
	var pair scrape.Pair
	if pair.Base, err = o.base.open(ctx, cfg); err != nil {
		return err
	}
	if pair.Canary, err = o.canary.open(ctx, cfg); err != nil {
		return err
	}
	if base, canary := pair.Base.Service, pair.Canary.Service; base != nil && canary != nil && base.Same(canary) {
		return usagef("the baseline and the canary have the same address: give each its own")
	}
	if o.listen != "" {
		return o.serve(ctx, std, pair, cfg)
	}
	r, err := judgeOnce(ctx, terminal.NewProgress(std.err), pair, cfg)
	if err != nil {
		return err
	}
	if err := o.write(std, r, pair); err != nil {
		return err
	}
	return map[gate.Verdict]error{gate.Fail: exitStatus(exitCheckFailed), gate.Inconclusive: exitStatus(exitInconclusive)}[r.Verdict]
}

func (o *gateOptions) configure() (cfg *config.Config, err error) {
	if cfg = config.Default(); o.config != "" {
		cfg, err = config.Load(o.config)
	}
	for _, set := range o.settings {
		if err == nil {
			err = set(cfg)
		}
	}
	return cfg, err
}

// bareURL matches a host with a port or a password. If it were treated as a glob, an error
// would print it, password included.
var bareURL = regexp.MustCompile(`^[^/\\*?]*:(\d+([/?#]|$)|[^/\\].*@)`)

func isURL(input string) bool {
	_, err := os.Stat(input)
	return strings.Contains(input, "://") || err != nil && bareURL.MatchString(input)
}

func (s *gateSide) open(ctx context.Context, cfg *config.Config) (scrape.Source, error) {
	switch live := slices.ContainsFunc(s.inputs, isURL); {
	case live && len(s.inputs) > 1:
		return scrape.Source{}, usagef("-%s takes one URL, or files", s.flag)
	case live:
		service, err := scrape.New(s.inputs[0], s.metrics, cfg)
		if err != nil {
			return scrape.Source{}, usagef("-%s: %w", s.flag, err)
		}
		return scrape.Live(service), nil
	case s.metrics != "":
		return scrape.Source{}, usagef("-%s-metrics needs a URL for -%[1]s: live metrics cannot be matched with saved files", s.flag)
	}
	side, err := window.ReadFiles(ctx, s.inputs)
	return scrape.Source{Side: side}, err
}

func judgeOnce(ctx context.Context, progress *terminal.Progress, pair scrape.Pair, cfg *config.Config) (*gate.Report, error) {
	defer progress.Clear()
	for taken, live := pair.Taken(); live && taken < cfg.Windows; taken++ {
		progress.Set("window %d of %d", taken+1, cfg.Windows)
		if err := pair.Advance(ctx); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			return gate.Undecided(pair.Base.Side, pair.Canary.Side, err.Error()), nil
		}
	}
	return gate.Compare(pair.Base.Side, pair.Canary.Side, cfg)
}

// write prints the report and writes each file, whether or not another fails.
func (o *gateOptions) write(std stdio, r *gate.Report, pair scrape.Pair) error {
	var errs []error
	for _, f := range []struct {
		name  string
		ready bool
		write func(io.Writer) error
	}{
		{o.html, true, func(w io.Writer) error { return view.HTML(w, r) }},
		{o.markdown, true, func(w io.Writer) error { return view.Markdown(w, r) }},
		{o.base.save, r.Base.Windows > 0, pair.Base.Side.Encode},
		{o.canary.save, r.Canary.Windows > 0, pair.Canary.Side.Encode},
	} {
		if f.name != "" && f.ready {
			errs = append(errs, atomicfile.Write(f.name, f.write))
		}
	}
	if o.asJSON {
		return errors.Join(append(errs, text.JSON(std.out, r))...)
	}
	return errors.Join(append(errs, view.Text(std.out, r, terminal.ColorsFor(std.out)))...)
}

func (o *gateOptions) serve(ctx context.Context, std stdio, pair scrape.Pair, cfg *config.Config) error {
	switch {
	case pair.Canary.Service == nil:
		return usagef("-listen needs a URL for -canary: a verdict on files would never change")
	case cfg.Windows < config.MinWindows:
		return usagef("-listen needs %d windows or more to reach a verdict", config.MinWindows)
	case cfg.StaleAfter() <= cfg.Window:
		return errors.New("max_age must be longer than a window, or each verdict goes stale before the next")
	}
	l, err := serve.Listen(o.listen)
	if err != nil {
		return fmt.Errorf("-listen: %w", err)
	}
	fmt.Fprintf(std.err, "Listening on http://%s: /verdict for Argo Rollouts, /flagger for Flagger, / for people.\n", l.Addr())
	server := serve.New(serve.Collecting(pair, cfg), cfg.StaleAfter())
	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	watching.Go(func() { server.Watch(ctx, pair, cfg, std.err) })
	return server.Serve(ctx, l)
}
