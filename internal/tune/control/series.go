package control

import (
	"math"
	"slices"
)

const (
	seriesLength = 24
	shiftSamples = 3    // in a row, so that one stall is not a shift
	leastShift   = 0.15 // smaller ones are left to the periodic rounds
	leastNoise   = 0.02
)

// A series is the latest samples of a quantity at one setting, as logarithms,
// so that differences are ratios.
type series struct {
	samples []float64
	noise   float64 // a sample's standard deviation
}

func newSeries() series { return series{noise: 0.1} }

// add appends a sample. If the level has shifted, it forgets the old level and
// returns the size of the shift, and otherwise 0.
func (s *series) add(x float64) (shift float64) {
	if n := len(s.samples); n > 0 {
		// Successive differences ignore the level, and the cap ignores its shifts.
		// For normal noise their mean is 2/sqrt(pi) standard deviations.
		step := min(math.Abs(x-s.samples[n-1])*math.SqrtPi/2, 4*s.noise)
		s.noise = max(s.noise+(step-s.noise)/16, leastNoise)
	}
	if len(s.samples) == seriesLength {
		s.samples = slices.Delete(s.samples, 0, 1)
	}
	s.samples = append(s.samples, x)

	split := len(s.samples) - shiftSamples
	if split < 2 {
		return 0
	}
	level, latest := median(s.samples[:split]), s.samples[split:]
	shift = max(slices.Min(latest)-level, level-slices.Max(latest))
	if shift < max(leastShift, 2*s.noise) {
		return 0
	}
	s.samples = slices.Delete(s.samples, 0, split)
	return shift
}

func (s *series) clear() { s.samples = s.samples[:0] }

func median(samples []float64) float64 {
	var room [seriesLength]float64
	sorted := append(room[:0], samples...)
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
