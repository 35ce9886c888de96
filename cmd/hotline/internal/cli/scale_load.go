package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/atomicfile"
	httpload "github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load/ramp"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load/server"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
)

// loadOptions are the flags that "scale" has for -url.
type loadOptions struct {
	names   []string
	request requestFlags
	plan    ramp.Plan
	measure measureFlags
	record  string
}

func (o *loadOptions) declare(all *flag.FlagSet) {
	fs, p := new(flag.FlagSet), &o.plan
	o.request.declare(fs)
	parsedFlag(fs, &p.Clients, ramp.ParseClients, "c", "ramp through this `list` of concurrent clients (default: 1,2,4,... until the throughput is level)")
	parsedFlag(fs, &p.Pool, upTo(ramp.MaxClients), "pool", "share `n` connections among the requests (default: as many as a step needs)")
	parsedFlag(fs, &p.Idle, upTo(ramp.MaxIdle), "idle", "first hold `n` idle connections, and report their memory and their effect")
	parsedFlag(fs, &p.Threads, upTo(1024), "threads", "generate the load on `n` threads (default: all CPUs, or half if the server shares them)")
	parsedFlag(fs, &p.Duration, between(ramp.MinDuration, ramp.MaxDuration), "duration", "measure each step for this `time` (default 2s, or longer for a slow server)")
	p.MaxErrors = 0.01
	parsedFlag(fs, &p.MaxErrors, parsePercent, "max-errors", "stop the ramp when over this `percentage` of a step's requests fail (default 1%)")
	parsedFlag(fs, &p.PID, upTo(1<<30), "pid", "measure and diagnose the running server with this process `ID`")
	p.Diagnose = 10 * time.Second
	parsedFlag(fs, &p.Diagnose, between(0, ramp.MaxDuration), "diagnose", "sample the server at the knee for this `time`; 0 turns that off (default 10s)")
	fs.StringVar(&o.record, "record", "", "save the diagnosis's recording in `file`, for 'hotline report'")
	o.measure.declareService(fs)
	fs.BoolVar(&o.measure.watch, "watch", true, "confirm sharing with bursts of watchpoints")
	o.names = declareForURL(all, fs)
}

// declareForURL adds to all the flags in fs, which need -url, and returns their names.
func declareForURL(all, fs *flag.FlagSet) (names []string) {
	fs.VisitAll(func(f *flag.Flag) {
		if names = append(names, f.Name); !strings.HasPrefix(f.Name, "url") {
			f.Usage = "with -url, " + f.Usage
		}
		all.Var(f.Value, f.Name, f.Usage)
	})
	return names
}

// upTo returns a parser of whole numbers from 1 to most.
func upTo(most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || n < 1 || n > most {
			return 0, fmt.Errorf("want one number from 1 to %d", most)
		}
		return n, nil
	}
}

func between(least, most time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		d, err := time.ParseDuration(text)
		if err != nil || d < least || d > most {
			return 0, fmt.Errorf("want a time such as 5s, from %v to %v", least, most)
		}
		return d, nil
	}
}

func parsePercent(text string) (float64, error) {
	digits, marked := strings.CutSuffix(text, "%")
	x, err := strconv.ParseFloat(digits, 64)
	if inRange := x >= 0 && x <= 100; err != nil || !inRange || !marked && x != 0 {
		return 0, errors.New("want a percentage such as 0.5%, with its sign")
	}
	return x / 100, nil
}

// withoutLoad handles a sweep without -url. It applies the other meaning of each flag that has
// two, and refuses the flags that need -url.
func (o *scaleOptions) withoutLoad(args []string) (err error) {
	if slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "://") }) {
		return usagef("to load a server, put -url before its URL")
	}
	if o.gave("rate") {
		if o.figure, err = scale.RateFigure(o.rate); err != nil {
			return usagef("-rate: %w", err)
		}
	}
	for _, name := range o.given {
		if name == "timeout" && o.goFlags.Bench != "" {
			o.goFlags.Test = append(o.goFlags.Test, "-test.timeout="+o.load.request.spec.Timeout.String())
		} else if slices.Contains(o.load.names, name) {
			return usagef("-%s needs -url", name)
		}
	}
	return nil
}

// loadPlan checks the flags and returns what they ask for.
func (o *scaleOptions) loadPlan(std stdio, args []string) (p ramp.Plan, err error) {
	p = o.load.plan
	p.CPUs, p.Predict, p.Progress = o.sweep.CPUs, o.predict, o.sweep.Progress
	known := p.PID != 0 || o.command != nil
	switch needsServer := slices.IndexFunc(o.given, func(name string) bool {
		return slices.Contains([]string{"diagnose", "record", "debug-url", "watch"}, name)
	}); {
	case len(args) > 0:
		return p, usagef("with -url, only flags come before --: give each URL a -url of its own, and put the server's command after --")
	case o.gave("rate") && o.gave("c"):
		return p, usagef("use -c or -rate, not both; at a fixed rate, -pool limits the connections")
	case p.PID != 0 && o.command != nil:
		return p, usagef("give the server's -pid or its command, not both")
	case p.PID == os.Getpid():
		return p, usagef("-pid %d is hotline itself", p.PID)
	case len(p.CPUs) > 0 && o.command == nil:
		return p, usagef("-cpu needs the server's command after --: hotline sets GOMAXPROCS only for a server that it starts")
	case needsServer >= 0 && !known:
		return p, usagef("-%s needs the server's -pid, or its command after --", o.given[needsServer])
	case o.gave("record") && p.Diagnose == 0:
		return p, usagef("-record has nothing to save with -diagnose 0")
	case o.sweep.Budget <= 0:
		return p, usagef("-budget must be positive")
	case o.gave("budget"):
		p.Budget = o.sweep.Budget
	}
	if err := o.only("-url", append(o.load.names, "rate", "cpu", "budget", "save")...); err != nil {
		return p, err
	}
	if o.gave("rate") {
		if p.Rates, err = ramp.ParseRates(o.rate); err != nil {
			return p, usagef("-rate: %w", err)
		}
	}
	if p.Measure, err = o.load.measure.options(std); err != nil {
		return p, err
	}
	spec, err := o.load.request.read(std.in)
	if err == nil {
		p.Target, err = httpload.New(spec)
	}
	return p, err
}

func (o *scaleOptions) runLoad(ctx context.Context, std stdio, args []string) error {
	plan, err := o.loadPlan(std, args)
	if err != nil {
		return err
	}
	if o.command != nil {
		dir, err := os.MkdirTemp("", "hotline")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		plan.Command = &server.Command{Dir: o.goFlags.Dir}
		if plan.Command.Path, plan.Command.Args, err = o.goFlags.Builder().Program(ctx, o.command, dir); err != nil {
			return err
		}
	}
	report, failure := plan.Run(ctx)
	if report == nil {
		return failure
	}
	errs := []error{failure, o.write(std, report)}
	if o.save != "" {
		errs = append(errs, atomicfile.Write(o.save, report.Write))
	}
	if name := o.load.record; name != "" && report.Diagnosis != nil {
		errs = append(errs, atomicfile.Write(name, report.Diagnosis.Recording.Encode))
	} else if name != "" && failure == nil {
		errs = append(errs, fmt.Errorf("%s was not written, because the server was not diagnosed", name))
	}
	return errors.Join(errs...)
}

// showLoad reports on a saved load sweep.
func (o *scaleOptions) showLoad(std stdio, name string, text []byte) error {
	report, err := ramp.Read(text, o.predict)
	if err != nil {
		err = fmt.Errorf("%s: %w", name, err)
	}
	if err := cmp.Or(err, o.only("a saved load sweep")); err != nil {
		return err
	}
	return o.write(std, report)
}
