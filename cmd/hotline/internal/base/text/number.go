// Package text formats numbers, sentences, tables and JSON, so that every
// command writes them the same way.
package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/perf/benchunit"
)

// Significant rounds x to a number of significant digits.
func Significant(x float64, digits int) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return x
}

// Digits formats x with at most n significant digits and no exponent: "0.0012", "1200".
func Digits(x float64, n int) string {
	return strconv.FormatFloat(Significant(x, n), 'f', -1, 64)
}

// Number formats x with at most three significant digits, but keeps every digit
// of its whole part: "1.23", "12345".
func Number(x float64) string {
	if math.Abs(x) >= 100 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return Digits(x, 3)
}

// Times formats a ratio: "1.50x".
func Times(x float64) string {
	if x >= 10 || x < 0.1 {
		return Digits(x, 3) + "x"
	}
	return fmt.Sprintf("%.2fx", x)
}

// Percent formats a share of 1: "0.12%", "5.3%", "53%", "120%".
func Percent(share float64) string {
	if share >= 0.995 {
		return fmt.Sprintf("%.0f%%", 100*share)
	}
	return Digits(math.Round(share*1e7)/1e5, 2) + "%"
}

// Count formats a measured number with four digits, for a column: "20.00M".
func Count(x float64) string { return benchunit.Scale(x, benchunit.Decimal) }

// ShortCount formats a number with at most three digits, for a sentence or an axis: "20M".
func ShortCount(x float64) string {
	if x = Significant(x, 3); math.Abs(x) < 1000 {
		return Digits(x, 3)
	}
	x, prefix := humanize.ComputeSI(x)
	return Digits(x, 3) + prefix
}

// Rate formats how often something happens in a second: "3.3M/s".
func Rate(perSecond float64) string { return ShortCount(perSecond) + "/s" }

// Comma formats an exact count: "1,234,567".
func Comma[N ~int | ~int64](n N) string { return humanize.Comma(int64(n)) }

// Bytes formats a size with at most three digits: "1.25 MiB", "32 KiB".
func Bytes[N ~int | ~int64 | ~uint64 | ~float64](n N) string {
	size := float64(n)
	if size < 0 {
		return "-" + Bytes(-size)
	}
	number, unit, _ := strings.Cut(humanize.IBytesN(uint64(math.Round(size)), 3), " ")
	if strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return number + " " + unit
}

// Duration formats nanoseconds with a number of significant digits: "1.2ms".
func Duration[N ~int64 | ~float64](ns N, digits int) string {
	return time.Duration(Significant(float64(ns), digits)).String()
}

// CPUs formats a number of CPUs to two decimal places at most: "1 CPU", "0.25 CPUs".
func CPUs[N ~int | ~float64](n N) string {
	number := humanize.Ftoa(math.Round(100*float64(n)) / 100)
	if number == "1" {
		return "1 CPU"
	}
	return number + " CPUs"
}

// TwoDigits formats a count with at least two significant digits and no exponent: "0.50", "1234".
func TwoDigits(n float64) string {
	if n <= 0 {
		return "0"
	}
	return strconv.FormatFloat(n, 'f', max(0, 1-int(math.Floor(math.Log10(n)))), 64)
}
