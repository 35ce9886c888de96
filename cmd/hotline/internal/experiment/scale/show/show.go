// Package show words the figures of a sweep, and lays out its tables.
package show

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"golang.org/x/perf/benchunit"
)

// Significant rounds x to some significant digits.
func Significant(x float64, digits int) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return x
}

// Digits formats x with some significant digits and no exponent.
func Digits(x float64, n int) string {
	return strconv.FormatFloat(Significant(x, n), 'f', -1, 64)
}

// Plural formats a number of things.
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Times formats a ratio.
func Times(x float64) string {
	if x >= 10 || x < 0.1 {
		return Digits(x, 3) + "x"
	}
	return fmt.Sprintf("%.2fx", x)
}

// Percent formats a share.
func Percent(share float64) string {
	if share >= 0.995 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return Digits(math.Round(share*1e7)/1e5, 2) + "%"
}

// Count formats a measured number: 20.00M.
func Count(x float64) string { return benchunit.Scale(x, benchunit.Decimal) }

// ShortCount formats a round number: 20M.
func ShortCount(x float64) string {
	suffixes := []string{"", "k", "M", "G", "T"}
	i := 0
	for ; x >= 1000 && i < len(suffixes)-1; i++ {
		x /= 1000
	}
	return Digits(x, 3) + suffixes[i]
}

// Duration formats nanoseconds with some significant digits.
func Duration(ns float64, digits int) string { return time.Duration(Significant(ns, digits)).String() }

// UnlessZero formats x, or leaves it out if it is zero.
func UnlessZero(x float64, format func(float64) string) string {
	if x == 0 {
		return ""
	}
	return format(x)
}
