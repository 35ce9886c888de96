package curve

import (
	"math"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
)

// σ and κ range over many orders of magnitude and may be exactly zero, so they
// are searched through a position from 0 to 1, which these functions map to them.
func sigmaAt(position float64) float64 { return 1e-4 * math.Expm1(16*position) }
func kappaAt(position float64) float64 { return 1e-8 * math.Expm1(22*position) }

// data is what a fit needs of its points.
type data struct {
	points []logPoint
	weight float64 // of all the points

	// The scatter of repeated measurements around their own point.
	noiseSquares float64
	noiseDF      int
}

type logPoint struct{ n, logRate, weight float64 }

func summarize(points []Point) *data {
	d := new(data)
	for _, p := range points {
		mean, stderr, df := stats.LogMean(p.Rates)
		weight := float64(len(p.Rates))
		d.points = append(d.points, logPoint{p.N, mean, weight})
		d.weight += weight
		d.noiseSquares += stderr * stderr * weight * float64(df)
		d.noiseDF += df
	}
	return d
}

// shapeAt returns the curve with the best λ for positions of σ and κ, and its
// misfit: the weighted sum of squared distances to the points.
func (d *data) shapeAt(sigma, kappa float64) (shape, float64) {
	s := shape{sigma: sigmaAt(sigma), kappa: kappaAt(kappa)}
	var weight, misfit float64
	for _, p := range d.points { // a running mean and variance, which keep their digits
		distance := p.logRate - math.Log(s.speedup(p.n)) - s.logLambda
		weight += p.weight
		s.logLambda += distance * p.weight / weight
		misfit += distance * distance * p.weight * (weight - p.weight) / weight
	}
	return s, misfit
}

// bySigma returns the misfit as a function of σ's position.
func (d *data) bySigma(kappa float64) func(float64) float64 {
	return func(sigma float64) float64 {
		_, misfit := d.shapeAt(sigma, kappa)
		return misfit
	}
}

func (d *data) bestSigma(kappa float64) float64 { return minimize(d.bySigma(kappa)) }

// profile returns the least misfit at a position of κ.
func (d *data) profile(kappa float64) float64 { return d.bySigma(kappa)(d.bestSigma(kappa)) }

// region returns a mesh over the curves whose misfit is at most limit.
func (d *data) region(law Law, bestKappa, limit float64) []shape {
	kappas := []float64{0}
	if law == USL {
		kappas = mesh(d.profile, bestKappa, limit)
	}
	var shapes []shape
	for _, kappa := range kappas {
		for _, sigma := range mesh(d.bySigma(kappa), d.bestSigma(kappa), limit) {
			s, misfit := d.shapeAt(sigma, kappa)
			s.slack = math.Sqrt(max(0, limit-misfit) / d.weight)
			shapes = append(shapes, s)
		}
	}
	return shapes
}

// mesh returns positions on both sides of best, out to where f reaches limit.
func mesh(f func(float64) float64, best, limit float64) []float64 {
	const steps = 10
	positions := []float64{best}
	for _, end := range []float64{0, 1} {
		if f(end) > limit {
			inside := best
			for range 24 {
				if mid := (inside + end) / 2; f(mid) > limit {
					end = mid
				} else {
					inside = mid
				}
			}
			end = inside
		}
		for i := range steps {
			positions = append(positions, end+(best-end)*float64(i)/steps)
		}
	}
	return positions
}

// minimize returns the position from 0 to 1 at which f is least. A coarse scan
// gets past flat stretches, and golden sections do the rest.
func minimize(f func(float64) float64) float64 {
	const steps = 12
	best, least := 0.0, f(0)
	atZero := least
	for i := 1.0; i <= steps; i++ {
		if y := f(i / steps); y < least {
			best, least = i/steps, y
		}
	}
	low, high := max(0, best-1.0/steps), min(1, best+1.0/steps)
	a, b := high-(high-low)/math.Phi, low+(high-low)/math.Phi
	fa, fb := f(a), f(b)
	for range 32 {
		if fa <= fb {
			high, b, fb = b, a, fa
			a = high - (high-low)/math.Phi
			fa = f(a)
		} else {
			low, a, fa = a, b, fb
			b = low + (high-low)/math.Phi
			fb = f(b)
		}
	}
	// Zero means "no such cost", so rounding error must not move it.
	if atZero <= fa+1e-12 {
		return 0
	}
	return a
}
