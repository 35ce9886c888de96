package gate

import (
	"math"
	"strconv"
)

// A Unit is what a check's figures count.
type Unit string

// The units. The user's own metrics are plain numbers.
const (
	Seconds Unit = "seconds"
	Bytes   Unit = "bytes"
	Share   Unit = "share" // from 0 to 1
	Number  Unit = "number"
)

// Format writes an amount to three digits.
func (u Unit) Format(v float64) string {
	size := math.Abs(v)
	switch {
	case u == Share:
		return digits(math.Round(v*1e6)/1e4) + "%"
	case size < 1e-12:
		return "0"
	case u == Seconds && size < 1e-6:
		return digits(v*1e9) + " ns"
	case u == Seconds && size < 1e-3:
		return digits(v*1e6) + " µs"
	case u == Seconds && size < 1:
		return digits(v*1e3) + " ms"
	case u == Seconds:
		return digits(v) + " s"
	case u == Bytes && size < 1<<10:
		return digits(v) + " B"
	case u == Bytes && size < 1<<20:
		return digits(v/(1<<10)) + " kB"
	case u == Bytes:
		return digits(v/(1<<20)) + " MB"
	}
	return digits(v)
}

func digits(v float64) string {
	if math.Abs(v) >= 99.95 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

// Change writes two amounts of the check: "1 ms -> 1.2 ms a request".
func (c *Check) Change(base, canary float64) string {
	return c.Unit.Format(base) + " -> " + c.Unit.Format(canary) + c.Each()
}

// Each returns what the check's amounts are for, as in " a request", or "".
func (c *Check) Each() string {
	switch c.Per {
	case "":
		return ""
	case perOperation:
		return " an " + c.Per
	}
	return " a " + c.Per
}
