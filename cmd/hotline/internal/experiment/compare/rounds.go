package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strconv"

	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

const minRounds, maxRounds = 5, 1000

// A pair is the base's variant and the working tree's, on some number of CPUs.
type pair func(cpus int) [2]timing.Variant

func (j *Job) cpus() int { return cmp.Or(j.Flags.MostCPUs(), runtime.GOMAXPROCS(0)) }

// time fills in a comparison's outcomes. It returns the rounds that have all four
// variants, if there are any: each side on all CPUs, and then each on one.
//
// The verdict is about all CPUs, where timings are also noisier, so those get
// the second half of the budget to themselves.
func (j *Job) time(ctx context.Context, c *Comparison, budget time.Duration, variants pair) (both *timing.Result, err error) {
	began, budget := time.Now(), cmp.Or(j.Budget, budget)
	count, _ := strconv.Atoi(j.Flags.Count) // zero if not given
	opts := timing.Options{
		MinRounds: cmp.Or(count, minRounds), MaxRounds: cmp.Or(count, maxRounds), BenchTime: j.Flags.Benchtime,
		Progress: func(_ int, v timing.Variant) {
			j.Progress.Set("%s: timing for %.0f s, now %s", c.Benchmark+c.Program, time.Since(began).Seconds(), v.Name)
		},
	}
	many, one := variants(j.cpus()), variants(1)
	if err := j.calibrate(ctx, many[:]); err != nil {
		return nil, err
	}
	all := &timing.Result{Variants: many[:]}
	if j.cpus() > 1 {
		opts.Budget, opts.Enough = budget/2, func(r *timing.Result) bool { return r.Pair(2, 3).Settled() }
		if err = j.calibrate(ctx, one[:]); err == nil {
			both, err = timing.Run(ctx, slices.Concat(many[:], one[:]), opts)
		}
		if errors.Is(err, timing.ErrNoResult) {
			both, c.Notes = nil, append(c.Notes, "It was not timed on one CPU, where it is skipped or has another name.")
		} else if err != nil {
			return nil, err
		} else {
			all, c.OneCPU = both.Pair(0, 1), new(outcome(both.Pair(2, 3)))
		}
	}
	done := len(all.Rounds)
	if left := budget - time.Since(began); done == 0 || done < opts.MaxRounds && left > budget/time.Duration(4*done) && !all.Settled() {
		joined := func(r *timing.Result) *timing.Result {
			return &timing.Result{Variants: many[:], Rounds: slices.Concat(all.Rounds, r.Rounds)}
		}
		opts.Budget, opts.MinRounds, opts.MaxRounds = max(left, 1), max(1, opts.MinRounds-done), opts.MaxRounds-done
		opts.Enough = func(r *timing.Result) bool { return joined(r).Settled() }
		more, err := timing.Run(ctx, many[:], opts)
		if err != nil {
			return nil, err
		}
		all = joined(more)
	}
	if c.Outcome = outcome(all); c.Verdict == timing.Inconclusive && all.Spoiled() == "" && count > 0 {
		c.Reason += "; raise -count"
	} else if c.Verdict == timing.Inconclusive && all.Spoiled() == "" {
		c.Reason += fmt.Sprintf("; try -budget %.0fs", max(1, 4*max(budget, time.Since(began)).Seconds()))
	}
	c.noteTradeOff()
	return both, nil
}

func (j *Job) calibrate(ctx context.Context, variants []timing.Variant) error {
	if variants[0].Benchmark == "" || j.Flags.Benchtime != "" {
		return nil
	}
	return timing.Calibrate(ctx, variants)
}

func variantName(d side, cpus int) string { return d.name + " on " + text.CPUs(cpus) }

func outcome(r *timing.Result) Outcome {
	j := r.Judge()
	o := Outcome{
		CPUs: r.Variants[0].Procs, Verdict: j.Verdict, Speedup: j.Speedup.Value, Reason: j.Doubt, Rounds: j.Speedup.N, Timing: r,
		NsPerOpBefore: 1e9 / r.Rate(0, timing.Alpha).Value, NsPerOpAfter: 1e9 / r.Rate(1, timing.Alpha).Value,
	}
	if j.Speedup.Low > 0 {
		o.Low, o.High = j.Speedup.Low, j.Speedup.High
	}
	first := r.Rounds[0]
	for _, unit := range slices.Sorted(maps.Keys(first[0].Values)) {
		figure := func(s timing.Sample) float64 { return s.Values[unit] }
		m := Metric{unit, r.Median(0, figure), r.Median(1, figure)}
		if _, both := first[1].Values[unit]; both && unit != "ns/op" && finite(m.Before, m.After) {
			o.Metrics = append(o.Metrics, m)
		}
	}
	o.round()
	return o
}

// noteTradeOff says so if one CPU and all of them disagree.
func (c *Comparison) noteTradeOff() {
	one := c.OneCPU
	if one == nil || one.Verdict == c.Verdict {
		return
	}
	many := text.CPUs(c.CPUs)
	switch {
	case one.Verdict == timing.Slower && c.Verdict == timing.Faster:
		c.Notes = append(c.Notes, fmt.Sprintf("The change wins on %s (%s) and loses on one (%s), so it pays only where the code runs in parallel.", many, text.Times(c.Speedup), text.Times(one.Speedup)))
	case one.Verdict == timing.Faster && c.Verdict == timing.Slower:
		c.Notes = append(c.Notes, fmt.Sprintf("The change wins on one CPU (%s) and loses on %s (%s), so it scales worse than before.", text.Times(one.Speedup), many, text.Times(c.Speedup)))
	case one.Verdict == timing.Slower:
		c.Notes = append(c.Notes, fmt.Sprintf("The change loses on one CPU (%s), and shows no gain on %s.", text.Times(one.Speedup), many))
	}
}

func finite(values ...float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}
