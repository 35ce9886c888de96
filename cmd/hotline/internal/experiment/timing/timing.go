// Package timing compares how fast variants of a program run.
//
// A shared machine drifts by more than most of the differences worth finding,
// so [Run] never measures one variant after another. It runs them in rounds,
// one process for each variant in a rotating order, and [Result.Speedup]
// compares only values from the same round. [Result.Spoiled] says when other
// work took the CPUs that the variants were waiting for.
package timing

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"slices"
	"time"
)

// A Variant is one way to run a benchmark or a command.
type Variant struct {
	Name  string   // for messages, such as "before" or "2 CPUs"
	Path  string   // the test binary or command
	Args  []string // in a test binary, -test.run, .bench, .cpu and .count are ignored
	Dir   string
	Env   []string // added to hotline's own environment
	Procs int      // GOMAXPROCS; 0 leaves it to the process

	// Benchmark is the full name of the one benchmark to run, such as
	// "BenchmarkGet/size=8". If it is empty, Path is timed as a command.
	Benchmark string
	// BenchTime, if set, takes the place of [Options.BenchTime].
	BenchTime string

	// Figure, if set, finds a command's cost (lower is better) in a line of its
	// output. The last one found counts. Without it the cost is the wall time.
	Figure func(line string) (cost float64, ok bool)

	// Start, if set, is called in place of cmd.Start, which it must call. It
	// may change cmd first, or start it from a thread with an affinity.
	Start func(cmd *exec.Cmd) error

	// Measure, if set, takes the sample in place of running Path.
	Measure func(context.Context) (Sample, error)
}

// Options bound a timing. The zero value is usable.
type Options struct {
	// Budget is the time to spend: after MinRounds, no round starts that is
	// unlikely to end within it. Zero means 10 s.
	Budget    time.Duration
	MinRounds int // zero means 3
	MaxRounds int // zero means 30

	// BenchTime is each process's -test.benchtime, unless a variant's Args have
	// one. Empty means 200ms.
	BenchTime string

	// Patience, if positive, is how long one process may take. One that takes longer
	// is ended, and fails the timing with [ErrTooSlow].
	Patience time.Duration

	// Enough, if set, is asked after each round from MinRounds on whether to
	// stop. It should look at an interval's width: stopping as soon as an
	// interval excludes 1 raises the false-positive rate above its alpha.
	Enough func(*Result) bool

	// Progress, if set, is called before each process. Rounds count from 0.
	Progress func(round int, v Variant)

	// Output, if set, gets a copy of what the processes print.
	Output io.Writer
}

// A Sample is what one process measured.
type Sample struct {
	Cost       float64            // seconds an operation; for a command, wall seconds or its Figure
	Iterations int                // of a benchmark
	Values     map[string]float64 // all that a benchmark reported, by unit as printed: "ns/op", "B/op"

	Wall, CPU time.Duration // of the whole process

	// The rest covers only a benchmark's timed part on Linux, and elsewhere the
	// whole process.

	Busy      float64 // CPUs in use, on average
	Waiting   float64 // threads in the kernel's run queue, on average, for whatever reason
	Displaced float64 // the share of the CPU time it wanted that went to other processes
	Stolen    float64 // the share of CPU time that the hypervisor withheld
}

// Run times the variants. When it fails or ctx ends, it returns the complete
// rounds so far along with the error.
func Run(ctx context.Context, variants []Variant, opts Options) (*Result, error) {
	return run(ctx, variants, opts, measure)
}

type measureFunc func(context.Context, Variant, Options) (Sample, error)

func run(ctx context.Context, variants []Variant, opts Options, measure measureFunc) (*Result, error) {
	res := &Result{Variants: variants}
	if len(variants) == 0 {
		return res, errors.New("nothing to time")
	}
	opts = opts.withDefaults()
	start := time.Now()
	for n := 0; n < opts.MaxRounds; n++ {
		if n >= opts.MinRounds {
			spent := time.Since(start)
			if spent+spent/time.Duration(n) > opts.Budget || opts.Enough != nil && opts.Enough(res) {
				break
			}
		}
		round := make([]Sample, len(variants))
		for _, i := range order(len(variants), n) {
			if opts.Progress != nil {
				opts.Progress(n, variants[i])
			}
			var err error
			if round[i], err = measure(ctx, variants[i], opts); err != nil {
				return res, err
			}
		}
		res.Rounds = append(res.Rounds, round)
	}
	return res, nil
}

func (o Options) withDefaults() Options {
	o.Budget = cmp.Or(o.Budget, 10*time.Second)
	o.MaxRounds = cmp.Or(o.MaxRounds, max(30, o.MinRounds))
	o.MinRounds = max(1, cmp.Or(o.MinRounds, 3))
	o.BenchTime = cmp.Or(o.BenchTime, "200ms")
	return o
}

// order returns the sequence of n variants in a round. Rotation gives each
// variant every position, and reversing every other cycle changes which one
// warms the machine up for which.
func order(n, round int) []int {
	seq := make([]int, n)
	for i := range seq {
		seq[i] = (round + i) % n
	}
	if round/n%2 == 1 {
		slices.Reverse(seq)
	}
	return seq
}
