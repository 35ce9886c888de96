package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

const (
	roundTime    = 80 * time.Millisecond
	timingBudget = 3 * time.Second
	alpha        = 0.1
	// A timing is precise enough when its interval's ends are this close. It may be
	// rough if it shows a large loss or none, and is worthless when they are this far
	// apart and leave that open.
	precise, rough, worthless = 1.2, 1.5, 2.0
	// scales is the part of the ideal speed-up below which a loss is large.
	scales = 0.8
)

// timedPoints returns the numbers of CPUs to time: one, all, enough between to show
// a knee, and the number of cores if there are hyper-threads.
func timedPoints(cpus, cores int) []int {
	const halvings = 5
	points := []int{1, min(cmp.Or(cores, cpus), cpus), cpus}
	for i := 1; i <= halvings; i++ {
		points = append(points, max(1, (cpus+1)>>i))
	}
	slices.Sort(points)
	return slices.Compact(points)
}

// time compares one CPU with all of them.
func (m *testRun) time(ctx context.Context) error {
	if m.Timing != nil {
		m.run.Scaling = scalingOf(m.Timing)
		return nil
	}
	var variants []timing.Variant
	for _, cpus := range timedPoints(m.cpus, m.run.Cores) {
		variants = append(variants, timing.Variant{
			Name: fmt.Sprintf("GOMAXPROCS=%d", cpus), Path: m.Path, Dir: m.Package.Dir,
			Args: m.flags.TestArgs(), Procs: cpus, Benchmark: m.Benchmark, BenchTime: m.benchtime(m.round(cpus)),
		})
	}
	last := len(variants) - 1
	count, _ := strconv.Atoi(m.Flags.Count) // zero if not given
	var controls []float64
	result, err := timing.Run(ctx, variants, timing.Options{
		Budget: timingBudget * time.Duration(len(variants)) / 2, MinRounds: max(3, count), MaxRounds: max(15, count), Patience: m.patience,
		Enough: func(r *timing.Result) bool {
			s, bar := r.Speedup(0, last, alpha), scales*float64(m.cpus)
			return len(r.Clean()) >= 4 && (s.Spread() < precise || s.Spread() < rough && (s.Low > bar || s.High < bar/rough))
		},
		Progress: func(round int, v timing.Variant) {
			m.Progress.Set("%s: timing %s, round %d", m.Benchmark, v.Name, round+1)
			if m.run.Cores == 0 {
				controls = append(controls, timing.Control(m.cpus))
			}
		},
	})
	if err != nil {
		return err
	}
	if m.run.Scaling = scalingOf(result); controls != nil {
		m.run.Scaling.Control = stats.Quantile(controls, 0.25)
	}
	return nil
}

// round returns the -benchtime of a timed process. A long set-up often builds a large
// heap, and a short round would miss its collections.
func (m *testRun) round(cpus int) string {
	if m.setUp < baselineTime {
		return roundTime.String()
	}
	return timing.BenchTime(baselineTime, m.run.Profile.NsPerOp*float64(m.cpus)/float64(cpus))
}

func scalingOf(result *timing.Result) *evidence.Scaling {
	last := len(result.Variants) - 1
	speedup := result.Speedup(0, last, alpha)
	s := &evidence.Scaling{Speedup: speedup.Value, Low: speedup.Low, High: speedup.High, Spoiled: result.Spoiled()}
	if speedup.N < 2 || speedup.High >= scales*float64(result.Variants[last].Procs) {
		s.Spoiled = cmp.Or(s.Spoiled, speedup.Vague(worthless))
	}
	for i, v := range result.Variants {
		s.Points = append(s.Points, evidence.ScalingPoint{CPUs: v.Procs, NsPerOp: 1e9 / result.Rate(i, alpha).Value, Rounds: len(result.Clean())})
	}
	return s
}
