package timing

import (
	"fmt"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
)

// A Verdict says what a change did to a program's speed.
type Verdict string

// The verdicts.
const (
	Faster       Verdict = "faster"
	Slower       Verdict = "slower"
	Same         Verdict = "same"
	Inconclusive Verdict = "inconclusive"
)

const (
	// Alpha is the chance that the interval of a [Judgement] misses the truth.
	Alpha = 0.01

	// earlyAlpha is for stopping early. Noise gets a chance to pass for a change
	// after every round, so each of those chances must be far smaller than Alpha.
	earlyAlpha  = Alpha / 20
	earlyRounds = 8

	// leastChange is what an interval must clear. Any edit moves code and data
	// about, and that alone is worth a percent or two either way.
	leastChange = 1.02
	// Tolerance is the change that the verdict Same rules out.
	Tolerance = 1.05
)

// VerdictOf returns the verdict that the interval of a speed-up supports.
func VerdictOf(low, high float64) Verdict {
	switch {
	case low > leastChange:
		return Faster
	case high < 1/leastChange:
		return Slower
	case low > 1/Tolerance && high < Tolerance:
		return Same
	}
	return Inconclusive
}

// A Judgement is the outcome of timing a change.
type Judgement struct {
	Verdict Verdict
	Speedup stats.Estimate
	// Doubt says why it is inconclusive, or what weakens another verdict.
	Doubt string
}

// Judge compares a timing's second variant with its first.
//
// Other work on the machine falls on both alike, so a difference still stands.
// But it keeps a program from running in parallel, which can hide one.
func (r *Result) Judge() Judgement {
	gain := r.Speedup(0, 1, Alpha)
	j := Judgement{VerdictOf(gain.Low, gain.High), gain, r.Spoiled()}
	switch {
	case j.Doubt != "" && j.Verdict == Same:
		j.Verdict = Inconclusive
	case j.Doubt != "" || j.Verdict != Inconclusive:
	case gain.N < 2:
		j.Doubt = gain.Vague(1)
	default:
		j.Doubt = fmt.Sprintf("%d rounds neither show a change nor rule out one of %.0f%%", gain.N, 100*(Tolerance-1))
	}
	return j
}

// Settled reports whether more rounds are unlikely to change the verdict of
// [Result.Judge]. It suits [Options.Enough].
func (r *Result) Settled() bool {
	gain := r.Speedup(0, 1, earlyAlpha)
	verdict := VerdictOf(gain.Low, gain.High)
	return gain.N >= earlyRounds && verdict != Inconclusive && (verdict != Same || r.Spoiled() == "")
}

// Pair returns the timing of two of the variants.
func (r *Result) Pair(first, second int) *Result {
	pair := &Result{Variants: []Variant{r.Variants[first], r.Variants[second]}}
	for _, round := range r.Rounds {
		pair.Rounds = append(pair.Rounds, []Sample{round[first], round[second]})
	}
	return pair
}
