// Package curve fits Amdahl's law and the Universal Scalability Law to
// throughput measured at several levels of concurrency.
//
// Both give the throughput of n CPUs as
//
//	λn / (1 + σ(n-1) + κn(n-1))
//
// where λ is the throughput of one, σ the cost of contention and κ the cost of keeping caches
// coherent. Amdahl's law has κ = 0.
//
// Timing noise is proportional, so the fit is least squares on logarithms. The
// intervals are profile likelihood intervals: they span every curve that the
// points do not reject, which stays right where σ or κ is close to zero and an
// interval from the fit's derivatives would not.
package curve

import (
	"fmt"
	"math"

	"github.com/aclements/go-moremath/mathx"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
)

// A Law is a family of scaling curves.
type Law string

// The laws.
const (
	Amdahl Law = "amdahl"
	USL    Law = "usl"
)

// String returns the law's name in prose.
func (l Law) String() string {
	if l == Amdahl {
		return "Amdahl's law"
	}
	return "the Universal Scalability Law"
}

func (l Law) parameters() int {
	if l == Amdahl {
		return 2
	}
	return 3
}

// MinPoints returns the fewest points to which the law is fitted: one more
// than its parameters, since any law passes through as many points as it has
// parameters, true or not.
func (l Law) MinPoints() int { return l.parameters() + 1 }

// A Point holds the positive throughputs measured at one concurrency.
type Point struct {
	N     float64
	Rates []float64
}

// A Range is a value with an interval. Any of the three may be +Inf.
type Range struct{ Value, Low, High float64 }

// A Fit is the curve of one law that is closest to some points.
type Fit struct {
	Law Law
	// Deviation is the greatest relative distance from the curve to a point.
	Deviation float64
	// Poor says that the points stray from the curve by far more than their
	// noise: the law does not describe them.
	Poor bool

	best   shape
	region []shape // a mesh over the shapes that the points do not reject
}

// A shape is a curve with the range of log λ that goes with its σ and κ.
type shape struct {
	sigma, kappa     float64
	logLambda, slack float64
}

func (s shape) speedup(n float64) float64 { return n / (1 + s.sigma*(n-1) + s.kappa*n*(n-1)) }

func (s shape) peak() float64 {
	if s.sigma >= 1 {
		return 1
	}
	return max(1, math.Sqrt((1-s.sigma)/s.kappa))
}

// New fits a law to points with distinct N of at least 1. Each interval misses the true value
// with probability alpha.
func New(law Law, points []Point, alpha float64) (*Fit, error) {
	if len(points) < law.MinPoints() {
		return nil, fmt.Errorf("%v needs %d points, and there are %d", law, law.MinPoints(), len(points))
	}
	d := summarize(points)
	fit := &Fit{Law: law}
	kappa := 0.0
	if law == USL {
		kappa = minimize(d.profile)
	}
	fit.best, _ = d.shapeAt(d.bestSigma(kappa), kappa)
	for _, p := range d.points {
		model := fit.best.logLambda + math.Log(fit.best.speedup(p.n))
		fit.Deviation = max(fit.Deviation, math.Abs(math.Expm1(p.logRate-model)))
	}

	least := d.profile(kappa)
	variance, df, strays := d.noise(least, len(points)-law.parameters())
	const tolerable = 0.10
	fit.Poor = fit.Deviation > tolerable && (strays || d.noiseDF == 0 && fit.Deviation > 2*tolerable)
	t := stats.StudentT(df, alpha)
	fit.region = append(d.region(law, kappa, least+t*t*variance), fit.best)
	return fit, nil
}

// noise estimates the variance of one measurement, given the misfit of the best curve and its
// degrees of freedom. It pools the variance of repeated runs with the misfit. If the misfit is
// larger than the repeats can explain, it uses the misfit alone.
func (d *data) noise(misfit float64, df int) (variance float64, varianceDF int, strays bool) {
	if d.noiseDF > 0 && misfit > 0 {
		// The F test for lack of fit, in terms of the beta distribution.
		p := mathx.BetaInc(d.noiseSquares/(d.noiseSquares+misfit), float64(d.noiseDF)/2, float64(df)/2)
		if p < 0.01 {
			return misfit / float64(df), df, true
		}
	}
	df += d.noiseDF
	return (misfit + d.noiseSquares) / float64(df), df, false
}

// over returns the range of a property over the plausible curves.
func (f *Fit) over(property func(shape) float64) Range {
	r := Range{Value: property(f.best), Low: math.Inf(1), High: math.Inf(-1)}
	for _, s := range f.region {
		r.Low, r.High = min(r.Low, property(s)), max(r.High, property(s))
	}
	return r
}

// Sigma returns σ, which under Amdahl's law is the serial part of the work.
// Above 1, a second CPU makes things slower.
func (f *Fit) Sigma() Range { return f.over(func(s shape) float64 { return s.sigma }) }

// Kappa returns κ.
func (f *Fit) Kappa() Range { return f.over(func(s shape) float64 { return s.kappa }) }

// Peak returns the concurrency of the greatest throughput: +Inf if the curve
// rises for ever.
func (f *Fit) Peak() Range { return f.over(shape.peak) }

// Ceiling returns the greatest speed-up over a concurrency of 1.
func (f *Fit) Ceiling() Range {
	return f.over(func(s shape) float64 {
		if n := s.peak(); !math.IsInf(n, 1) {
			return s.speedup(n)
		}
		return 1 / s.sigma
	})
}

// Rate returns the throughput at concurrency n.
func (f *Fit) Rate(n float64) Range {
	rate := func(side float64) Range {
		return f.over(func(s shape) float64 { return math.Exp(s.logLambda+side*s.slack) * s.speedup(n) })
	}
	return Range{Value: rate(0).Value, Low: rate(-1).Low, High: rate(1).High}
}
