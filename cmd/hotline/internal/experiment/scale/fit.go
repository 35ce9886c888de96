package scale

import (
	"math"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale/curve"
)

// fit fits each law that the series has enough points for.
func (s *Series) fit(predict []int) {
	if s.spoiled() != "" {
		return
	}
	var points []curve.Point
	for _, p := range s.usable() {
		points = append(points, curve.Point{N: float64(p.GOMAXPROCS), Rates: p.rates()})
	}
	s.noteMachine()
	for _, law := range []curve.Law{curve.Amdahl, curve.USL} {
		c, err := curve.New(law, points, alpha)
		if err != nil && law == curve.Amdahl {
			s.notef("No curve is fitted: %v needs %d values of GOMAXPROCS, and %v needs %d.", law, law.MinPoints(), curve.USL, curve.USL.MinPoints())
			return
		} else if err != nil {
			s.notef("Whether throughput peaks is not known: %v needs %d values of GOMAXPROCS.", law, law.MinPoints())
			return
		}
		s.Fits = append(s.Fits, NewFit(c, points[0].N, points[len(points)-1].N, predict))
	}
}

// usable returns the points whose GOMAXPROCS the machine had CPUs for.
func (s *Series) usable() []*Point {
	var points []*Point
	for _, p := range s.Points {
		if !p.Oversubscribed {
			points = append(points, p)
		}
	}
	return points
}

func (s *Series) noteMachine() {
	m, last := s.origin().machine, s.Points[len(s.Points)-1]
	if last.Oversubscribed {
		s.notef("Only %d CPUs were usable. Values of GOMAXPROCS above that say nothing about a bigger machine, and no curve is fitted to them.", m.cpus)
	}
	if m.cores > 0 && m.cores < min(m.cpus, last.GOMAXPROCS) {
		s.notef("The %d CPUs are threads of %s. Hyper-threads share a core, so even independent work does not scale linearly past that.", m.cpus, text.Plural(m.cores, "core"))
	}
}

// NewFit describes a curve that was fitted to GOMAXPROCS values from first to
// last. For predict, see [Analyze].
func NewFit(c *curve.Fit, first, last float64, predict []int) *Fit {
	f := &Fit{
		Law: c.Law, Sigma: Interval(c.Sigma()), Ceiling: Interval(c.Ceiling()), Extrapolated: c.Peak().Value > last,
		Deviation: math.Round(1000*c.Deviation) / 1000, Poor: c.Poor, curve: c,
	}
	if c.Law == curve.USL {
		f.Kappa, f.Peak = new(Interval(c.Kappa())), new(Interval(c.Peak()))
	}
	if len(predict) == 0 {
		predict = []int{2 * int(last), 4 * int(last)}
	}
	for _, procs := range predict {
		if n := float64(procs); !f.Poor {
			f.Predictions = append(f.Predictions, Prediction{procs, Interval(c.Rate(n)), n < first || n > last})
		}
	}
	return f
}

// predictor returns the fit to predict with, or nil. The Universal Scalability
// Law contains Amdahl's, and its interval admits that the curve may turn down.
func (s *Series) predictor() *Fit {
	if n := len(s.Fits); n > 0 && !s.Fits[n-1].Poor {
		return s.Fits[n-1]
	}
	return nil
}
