package scale

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

// A Sweep says what to vary, and for how long.
type Sweep struct {
	// CPUs are the GOMAXPROCS values. The default is a range up to all the
	// usable CPUs, or if GOGC or Param is swept, all of them.
	CPUs  []int
	GOGC  []string
	Param string // a parameter in the sub-benchmarks' names

	Budget    time.Duration // for each benchmark
	Rounds    int           // if positive, overrides Budget
	BenchTime string

	Progress *terminal.Progress
}

const (
	// A sweep ends early once it has settledRounds and every speed-up's
	// interval is within settledSpread.
	settledRounds = 6
	settledSpread = 1.06
)

// A trial is a variant with the row that it fills in.
type trial struct {
	variant timing.Variant
	row     row
}

// A sweeper is a Sweep in progress.
type sweeper struct {
	Sweep
	machine machine
	results *Results
}

func (s Sweep) start() (*sweeper, error) {
	w := &sweeper{Sweep: s, machine: thisMachine(), results: &Results{Param: s.Param}}
	if len(s.GOGC) > 0 {
		w.results.Param = paramGOGC
	}
	switch cpus := w.machine.cpus; {
	case len(s.GOGC) > 0 && s.Param != "":
		return w, errors.New("sweep either GOGC or a parameter, not both")
	case w.results.Param != "" && len(s.CPUs) == 0:
		w.CPUs = []int{cpus}
	case w.results.Param != "" || len(s.CPUs) > 1:
	case len(s.CPUs) == 1:
		return w, errors.New("a sweep needs two values of -cpu or more, such as 1,2,4")
	case cpus == 1:
		return w, errors.New("only one CPU is usable here (affinity, cpuset or CPU quota), so there is nothing to sweep: " +
			"allow more, or run 'go test -bench . -cpu 1,2,4,8 -count 6' on a bigger machine and pass its output as a file")
	default:
		w.CPUs = defaultCPUs(cpus)
	}
	return w, nil
}

// Command sweeps a command, by its wall time or, if figure is not nil, by what
// it prints. With an error it returns what was measured until then.
func (s Sweep) Command(ctx context.Context, dir string, argv []string, figure Figure) (*Results, error) {
	w, err := s.start()
	if err != nil {
		return w.results, err
	}
	base := trial{
		variant: timing.Variant{Path: argv[0], Args: argv[1:], Dir: dir, Figure: figure},
		row:     row{name: commandPrefix + commandName(argv[0])},
	}
	return w.results, w.time(ctx, w.vary(base))
}

// commandPrefix starts the name under which a command is saved as a benchmark.
const commandPrefix = "BenchmarkCommand/cmd="

func commandName(path string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || !unicode.IsPrint(r) {
			return '_'
		}
		return r
	}, filepath.Base(path))
}

// vary returns base at each GOMAXPROCS and GOGC.
func (w *sweeper) vary(base trial) []trial {
	base.row.machine, base.row.swept = w.machine, true
	var trials []trial
	for _, procs := range w.CPUs {
		t := base
		t.variant.Procs, t.row.procs = procs, procs
		t.variant.Name = strings.TrimSpace(fmt.Sprintf("%s GOMAXPROCS=%d %s", displayName(t.row.name), procs, t.row.toolchain))
		if len(w.GOGC) == 0 {
			trials = append(trials, t)
		}
		for _, gogc := range w.GOGC {
			t := t
			t.variant.Env = []string{"GOGC=" + gogc}
			t.variant.Name += " GOGC=" + gogc
			t.row.name += "/" + paramGOGC + "=" + gogc
			trials = append(trials, t)
		}
	}
	return trials
}

// time runs the trials against each other and adds their rows to the results.
func (w *sweeper) time(ctx context.Context, trials []trial) error {
	defer w.Progress.Clear()
	var variants []timing.Variant
	for _, t := range trials {
		variants = append(variants, t.variant)
	}
	res, err := timing.Run(ctx, variants, timing.Options{
		Budget: w.Budget, MinRounds: w.Rounds, MaxRounds: w.Rounds, BenchTime: w.BenchTime, Enough: settled,
		Progress: func(round int, v timing.Variant) { w.Progress.Set("round %d: %s", round+1, v.Name) },
	})
	first, spoiled := len(w.results.rows), res.Spoiled()
	for _, round := range res.Clean() {
		for i, sample := range round {
			r := trials[i].row
			r.spoiled, r.iterations = spoiled, cmp.Or(sample.Iterations, 1)
			r.values = map[string]float64{unitTime: sample.Cost * 1e9, unitBusy: text.Significant(sample.Busy, 3)}
			maps.Copy(r.values, sample.Values)
			w.results.rows = append(w.results.rows, r)
		}
	}
	if err != nil || w.results.Param == "" {
		return err
	}
	for i, v := range variants {
		w.Progress.Set("GC and scheduler: %s", v.Name)
		if err := w.observe(ctx, v, w.results.rows[first+i].values); err != nil {
			return err
		}
	}
	return nil
}

func settled(res *timing.Result) bool {
	if len(res.Clean()) < settledRounds || res.Spoiled() != "" {
		return false
	}
	for i := range res.Variants {
		if res.Speedup(0, i, alpha).Spread() > settledSpread {
			return false
		}
	}
	return true
}
