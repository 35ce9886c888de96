package timing

import (
	"fmt"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
)

const (
	// maxDisturbance is the share of its CPU time that a process can lose to
	// other work and still count. Identical runs differ by about as much.
	maxDisturbance = 0.10

	// minCleanRounds is the fewest undisturbed rounds that can stand in for all.
	minCleanRounds = 3
)

// A Result holds the samples of a timing.
type Result struct {
	Variants []Variant
	Rounds   [][]Sample // indexed by round, then by variant
}

// Disturbed reports whether other work took enough CPU time to distort s.
func (s Sample) Disturbed() bool { return s.Displaced+s.Stolen > maxDisturbance }

// Clean returns the rounds that estimates rest on: those in which no process
// was disturbed, or all of them if the timing is spoiled.
func (r *Result) Clean() [][]Sample {
	if clean, ok := r.undisturbed(); ok {
		return clean
	}
	return r.Rounds
}

func (r *Result) undisturbed() (rounds [][]Sample, enough bool) {
	for _, round := range r.Rounds {
		if !slices.ContainsFunc(round, Sample.Disturbed) {
			rounds = append(rounds, round)
		}
	}
	return rounds, len(rounds) >= min(minCleanRounds, len(r.Rounds))
}

// Speedup estimates how many times faster variant other is than variant base.
// The interval misses the truth with probability alpha.
func (r *Result) Speedup(base, other int, alpha float64) stats.Estimate {
	var ratios []float64
	for _, round := range r.Clean() {
		ratios = append(ratios, round[base].Cost/round[other].Cost)
	}
	return stats.Summarize(ratios, alpha)
}

// Rate estimates a variant's operations a second: the inverse of its cost.
func (r *Result) Rate(variant int, alpha float64) stats.Estimate {
	return stats.Summarize(r.column(variant, func(s Sample) float64 { return 1 / s.Cost }), alpha)
}

// Busy returns the median number of CPUs that a variant kept busy.
func (r *Result) Busy(variant int) float64 {
	return r.Median(variant, func(s Sample) float64 { return s.Busy })
}

// Median returns the median of a figure over a variant's clean rounds.
func (r *Result) Median(variant int, figure func(Sample) float64) float64 {
	return stats.Median(r.column(variant, figure))
}

func (r *Result) column(variant int, figure func(Sample) float64) []float64 {
	var values []float64
	for _, round := range r.Clean() {
		values = append(values, figure(round[variant]))
	}
	return values
}

// Spoiled says why other work on the machine makes the timing worthless, or
// returns "". It goes by what the processes suffered, which only Linux tells;
// [stats.Estimate.Vague] catches the rest.
func (r *Result) Spoiled() string {
	clean, enough := r.undisturbed()
	if enough {
		return ""
	}
	var displaced, stolen []float64
	for _, round := range r.Rounds {
		for _, s := range round {
			if s.Disturbed() {
				displaced, stolen = append(displaced, s.Displaced), append(stolen, s.Stolen)
			}
		}
	}
	when := fmt.Sprintf("in %d of %d rounds", len(r.Rounds)-len(clean), len(r.Rounds))
	if d, s := stats.Median(displaced), stats.Median(stolen); s > d {
		return fmt.Sprintf("the hypervisor withheld about %.0f%% of the CPU time %s (steal time); try again later, or on a machine with dedicated CPUs", 100*s, when)
	}
	return fmt.Sprintf("other processes took about %.0f%% of the CPU time that the program wanted %s; stop them, or run on a quieter machine", 100*stats.Median(displaced), when)
}
