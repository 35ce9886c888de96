package timing

import (
	"fmt"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
)

// An Estimate is a positive quantity with a confidence interval. With fewer
// than two values nothing is known of the spread, and the interval runs from 0
// to math.MaxFloat64.
type Estimate struct {
	Value, Low, High float64
	N                int // how many values it rests on
}

// Summarize estimates the centre of positive values, with an interval that
// misses it with probability alpha.
//
// It is the 20% trimmed mean of the logarithms, with Yuen's standard error:
// from five values on, one wild value in five moves neither the estimate nor
// the interval, and unlike a rank test it has an interval for any alpha.
func Summarize(values []float64, alpha float64) Estimate {
	mean, stderr, df := LogMean(values)
	e := Estimate{High: math.MaxFloat64, N: len(values)}
	if len(values) > 0 {
		e.Value = math.Exp(mean)
	}
	if df > 0 {
		margin := StudentT(df, alpha) * stderr
		e.Low, e.High = math.Exp(mean-margin), min(math.Exp(mean+margin), math.MaxFloat64)
	}
	return e
}

// LogMean returns the trimmed mean of the values' logarithms, its standard
// error and the error's degrees of freedom, which are 0 if it is unknown.
func LogMean(values []float64) (mean, stderr float64, df int) {
	n := len(values)
	if n == 0 {
		return 0, 0, 0
	}
	logs := make([]float64, n)
	for i, v := range values {
		logs[i] = math.Log(v)
	}
	slices.Sort(logs)
	cut := n / 5
	kept := logs[cut : n-cut]
	mean = stats.Mean(kept)
	if len(kept) < 2 {
		return mean, 0, 0
	}
	for i := range cut {
		logs[i], logs[n-1-i] = kept[0], kept[len(kept)-1]
	}
	var squares float64
	winsorized := stats.Mean(logs)
	for _, x := range logs {
		squares += (x - winsorized) * (x - winsorized)
	}
	df = len(kept) - 1
	return mean, math.Sqrt(squares / float64(len(kept)*df)), df
}

// Spread returns the ratio of the interval's ends: 1.1 is about ±5%.
func (e Estimate) Spread() float64 {
	if e.Low <= 0 {
		return math.Inf(1)
	}
	return e.High / e.Low
}

// Vague says why a speed-up is too uncertain to use, if its [Estimate.Spread]
// exceeds limit, or returns "".
func (e Estimate) Vague(limit float64) string {
	switch {
	case e.N < 2:
		return "fewer than two rounds were timed, so the noise is unknown"
	case e.Spread() > limit:
		return fmt.Sprintf("the timings vary too much: after %d rounds the speed-up could be anything from %.2fx to %.2fx", e.N, e.Low, e.High)
	}
	return ""
}

// Median returns the median of values, or 0 if there are none.
func Median(values []float64) float64 {
	n := len(values)
	if n == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

// StudentT returns the t that Student's distribution with df degrees of freedom
// exceeds in magnitude with probability alpha.
func StudentT(df int, alpha float64) float64 {
	return stats.InvCDF(stats.TDist{V: float64(df)})(1 - alpha/2)
}
