package gate

import (
	"math"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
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
		return text.Number(math.Round(v*1e6)/1e4) + "%"
	case size < 1e-12:
		return "0"
	case u == Seconds && size < 1e-6:
		return text.Number(v*1e9) + " ns"
	case u == Seconds && size < 1e-3:
		return text.Number(v*1e6) + " µs"
	case u == Seconds && size < 1:
		return text.Number(v*1e3) + " ms"
	case u == Seconds:
		return text.Number(v) + " s"
	case u == Bytes && size < 1<<10: // an amount per request may be a fraction of a byte
		return text.Number(v) + " B"
	case u == Bytes:
		return text.Bytes(v)
	}
	return text.Number(v)
}

// Change writes two amounts of the check: "1 ms -> 1.2 ms per request".
func (c *Check) Change(base, canary float64) string {
	return c.Unit.Format(base) + " -> " + c.Unit.Format(canary) + c.Each()
}

// Each returns what the check's amounts are for, as in " per request", or "".
func (c *Check) Each() string {
	if c.Per == "" {
		return ""
	}
	return " per " + c.Per
}
