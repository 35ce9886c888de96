// Package stats summarizes measurements: quantiles, robust means and
// confidence intervals.
package stats

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
)

// Quantile returns the smallest of the values that at least the share q of them
// do not exceed (the nearest rank), or 0 if there are none.
func Quantile[N ~int | ~int64 | ~float64](values []N, q float64) N {
	if len(values) == 0 {
		return 0
	}
	rank := int(math.Ceil(q*float64(len(values)) - 1e-9)) // 0.07*100 is just over 7
	return slices.Sorted(slices.Values(values))[max(rank, 1)-1]
}

// Median returns the middle value, the mean of the two middle values, or 0 if
// there are none.
func Median(values []float64) float64 {
	n := len(values)
	if n == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

// Mean returns the arithmetic mean, or NaN if there are no values.
func Mean(values []float64) float64 { return stats.Mean(values) }

// Variance returns the sample variance.
func Variance(values []float64) float64 { return stats.Variance(values) }

// StdDev returns the sample standard deviation.
func StdDev(values []float64) float64 { return stats.StdDev(values) }
