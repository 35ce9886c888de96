package stats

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

// StudentT returns the t that Student's distribution with df degrees of freedom
// exceeds in magnitude with probability alpha.
func StudentT(df int, alpha float64) float64 {
	return stats.InvCDF(stats.TDist{V: float64(df)})(1 - alpha/2)
}

// Welch gives the error of a difference of two means, and its degrees of
// freedom, from the variances of the means and their degrees of freedom.
func Welch(v1, df1, v2, df2 float64) (stderr, df float64) {
	if sum := v1 + v2; sum > 0 {
		v1, v2 = v1/sum, v2/sum
		return math.Sqrt(sum), 1 / (v1*v1/df1 + v2*v2/df2)
	}
	return 0, df1 + df2
}

// Wilson returns an interval for the share of trials that are hits. It misses
// the true share with probability alpha, and is 0 to 1 if there are no trials.
func Wilson(hits, trials, alpha float64) (low, high float64) {
	if trials <= 0 {
		return 0, 1
	}
	z := NormalQuantile(1 - alpha/2)
	centre := (hits + z*z/2) / (trials + z*z)
	margin := z / (trials + z*z) * math.Sqrt(hits*(trials-hits)/trials+z*z/4)
	return max(0, centre-margin), min(1, centre+margin)
}

// BelowT returns the probability that Student's distribution with df degrees of
// freedom is below t.
func BelowT(t, df float64) float64 { return stats.TDist{V: df}.CDF(t) }

// NormalQuantile returns the q-quantile of the standard normal distribution.
func NormalQuantile(q float64) float64 { return stats.StdNormal.InvCDF(q) }
