package gate

import (
	"math"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// passAlpha is the chance that noise hides a rise of just the size that a pass rules out.
const passAlpha = 0.05

// A series holds a value for each window of the baseline and of the canary.
type series [2][]float64

func (s series) means() (base, canary float64) { return stats.Mean(s[0]), stats.Mean(s[1]) }

// over divides s by another series, window by window. Zero stays zero.
func (s series) over(divisor series) series {
	var ratios series
	for side := range s {
		ratios[side] = make([]float64, len(s[side]))
		for i, v := range s[side] {
			if v != 0 {
				ratios[side][i] = v / divisor[side][i]
			}
		}
	}
	return ratios
}

func (s series) windows() int { return min(len(s[0]), len(s[1])) }

// An estimate is how far the canary lies above the baseline, with Student's t
// for its error.
type estimate struct {
	rise, stderr, df float64
	windows          int
}

// meanRise compares means. Windows that were taken at the same time are
// paired, which cancels whatever the machine or the traffic did to both.
func meanRise(s series, paired bool) estimate {
	base, canary := s.means()
	e := estimate{rise: canary - base, windows: s.windows()}
	switch {
	case e.windows < 2:
	case paired:
		differences := make([]float64, e.windows)
		for i := range differences {
			differences[i] = s[1][i] - s[0][i]
		}
		e.stderr, e.df = stats.StdDev(differences)/math.Sqrt(float64(e.windows)), float64(e.windows-1)
	default:
		n, m := float64(len(s[0])), float64(len(s[1]))
		e.stderr, e.df = stats.Welch(stats.Variance(s[0])/n, n-1, stats.Variance(s[1])/m, m-1)
	}
	return e
}

// typicalRise is for values with a long tail. It compares trimmed means of the
// logarithms of value+offset, and returns the baseline's typical value too.
func typicalRise(s series, offset float64, paired bool) (e estimate, base float64) {
	var shifted series
	for side := range s {
		for _, v := range s[side] {
			shifted[side] = append(shifted[side], max(v, 0)+offset)
		}
	}
	logBase, baseErr, baseDF := stats.LogMean(shifted[0])
	logCanary, canaryErr, canaryDF := stats.LogMean(shifted[1])
	e = estimate{rise: logCanary - logBase, windows: s.windows()}
	if paired {
		ratios := series{shifted[1]}.over(series{shifted[0]})[0]
		var df int
		e.rise, e.stderr, df = stats.LogMean(ratios)
		e.df = float64(df)
	} else if e.windows > 1 {
		e.stderr, e.df = stats.Welch(baseErr*baseErr, float64(baseDF), canaryErr*canaryErr, float64(canaryDF))
	}
	return e, max(0, math.Exp(logBase)-offset)
}

// atLeast raises the error to what sampling alone must cause, for windows that
// happen to agree more closely than that. Such an error is known and not
// estimated, so it needs little allowance for the few windows.
func (e estimate) atLeast(variance float64) estimate {
	if floor := math.Sqrt(variance); floor > e.stderr {
		const nearlyNormal = 30
		e.stderr, e.df = floor, max(e.df, nearlyNormal)
	}
	return e
}

// chanceBelow returns the chance that noise would give this rise or more if
// the truth were as given.
func (e estimate) chanceBelow(truth float64) float64 {
	switch {
	case e.windows < config.MinWindows:
		return 1
	case e.stderr > 0:
		return stats.BelowT((truth-e.rise)/e.stderr, e.df)
	case e.rise > truth:
		return 0
	}
	return 1
}

// p returns the one-sided p-value of the rise.
func (e estimate) p() float64 { return e.chanceBelow(0) }

// rulesOut reports whether the rise is surely less than bound.
func (e estimate) rulesOut(bound float64) bool {
	e.rise = -e.rise
	return e.chanceBelow(-bound) < passAlpha
}

// A rule turns an estimate into a verdict.
type rule struct {
	allowed float64 // a failure is a significant rise beyond this
	bound   float64 // a pass rules this out
	alpha   float64
}

func (r rule) judge(e estimate) Verdict {
	switch {
	case e.rise > r.allowed && e.p() < r.alpha:
		return Fail
	case e.rise <= r.allowed && e.rulesOut(r.bound):
		return Pass
	}
	return Inconclusive
}

// comfortable is the fewest windows that are advised where the noise is not yet known.
const comfortable = 5

// fewest returns the fewest windows like these whose estimate is good enough.
func (e estimate) fewest(good func(more estimate) bool) int {
	for n := max(e.windows*3/2, comfortable); n < window.MaxWindows; n += 1 + n/10 {
		if good(estimate{rise: e.rise, stderr: e.stderr * math.Sqrt(float64(e.windows)/float64(n)), df: float64(n - 1), windows: n}) {
			return n
		}
	}
	return window.MaxWindows
}

// enough returns how many windows would give a verdict 17 times in 20. The next
// estimate will differ from this one by the errors of both, and so is unlikely
// to land again where a verdict is hardest.
func (r rule) enough(e estimate) int {
	const tries, doubtsAllowed = 40, 6
	return e.fewest(func(more estimate) bool {
		doubts := 0
		for i := range tries {
			more.rise = e.rise + math.Hypot(e.stderr, more.stderr)*stats.NormalQuantile((float64(i)+0.5)/tries)
			if r.judge(more) == Inconclusive {
				doubts++
			}
		}
		return doubts <= doubtsAllowed
	})
}
