package ramp

import (
	"fmt"
	"math"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/scale/curve"
)

const (
	// alpha is the chance that a confidence interval misses the true value.
	alpha = 0.05
	// minResponses is how many responses each client needs for a step's rate to
	// be more than an accident of where the step began and ended.
	minResponses = 5
)

// sum derives a step's throughput and its share of errors.
func (p *Point) sum() {
	p.ErrorRate = float64(p.failures()) / float64(max(1, p.Good+p.failures()))
	if n := len(p.rates); n > 1 {
		// Use the plain mean, because a stall is part of the throughput rather than an
		// outlier.
		mean := stats.Mean(p.rates)
		margin := stats.StudentT(n-1, alpha) * stats.StdDev(p.rates) / math.Sqrt(float64(n))
		p.Rate = scale.Interval{Value: mean, Low: max(0, mean-margin), High: mean + margin}
	}
}

func (p *Point) failures() (total int64) {
	for _, n := range p.Errors {
		total += n
	}
	return total
}

func (r *Report) analyze(predict []int) {
	r.Schema, r.Verdict = schema, scale.Measured
	for _, s := range r.Series {
		if r.judge(s); s.Verdict == scale.Inconclusive {
			r.Verdict = scale.Inconclusive
		} else if r.Sweep == sweepClients {
			s.Fit = fitClients(r.good(s))
		}
		if i := s.Idle; i != nil && i.Before > 0 && i.After > 0 && i.Opened > 0 {
			i.BytesEach = new(math.Round(float64(max(0, i.After-i.Before)) / float64(i.Opened)))
		}
	}
	r.fitProcs(predict)
}

// judge finds a series' knee and its limit, and whether they are the server's.
func (r *Report) judge(s *Series) {
	for _, p := range s.Points {
		p.Limit = r.limitOf(p)
	}
	good := r.good(s)
	s.Knee, s.Peak = r.knee(s), text.Significant(peak(good), 5)
	if s.Knee != nil {
		s.Limit = r.limit(s, s.Points[slices.Index(s.Points, s.Knee):])
	} else if len(good) == 0 || r.Sweep == sweepRate && lastSustained(good) == nil {
		s.Limit = r.limit(s, s.Points)
	}
	if s.Verdict, s.Reason = scale.Measured, r.doubt(s); s.Reason != "" {
		s.Verdict = scale.Inconclusive
	}
	s.Notes = r.notes(s)
}

// doubt returns the reason, if there is one, why a series may not show what the server can do.
func (r *Report) doubt(s *Series) string {
	good, last := r.good(s), s.Points[len(s.Points)-1]
	limit, witness := s.witness()
	switch c := witness.CPUs; {
	case limit == Generator && r.failed(witness):
		return "the load generator ran out of file descriptors or ports: raise 'ulimit -n', keep connections alive, or use fewer"
	case len(good) == 0:
		return fmt.Sprintf("already at %s, %s", r.load(last.Load), r.failure(last))
	case limit == Generator:
		advice := "run it on a machine with more CPUs, apart from the server"
		if c.Threads < r.usableCPUs && c.Busy < full*float64(r.usableCPUs) {
			advice = "give it more with -threads, or run it on another machine"
		}
		return fmt.Sprintf("the load generator is the limit. It was busy for %s of the time on its %s, so the server may well do more than %s requests/s: %s",
			text.Percent(min(1, c.Generator/float64(c.Threads))), text.Plural(c.Threads, "thread"), text.Count(s.Peak), advice)
	case limit == OtherWork && c.Lost > c.Generator+c.Server:
		return "other work " + tookCPUs(c)
	}
	return r.tooFew(s, good)
}

// witness returns a series' limit and a step that shows it. If the ramp found no knee, it
// returns the last step and whatever limited that step.
func (s *Series) witness() (Limit, *Point) {
	last := s.Points[len(s.Points)-1]
	if s.Limit == "" {
		return last.Limit, last
	}
	if i := slices.IndexFunc(s.Points, func(p *Point) bool { return p.Limit == s.Limit && (s.Knee == nil || p.Load > s.Knee.Load) }); i >= 0 {
		return s.Limit, s.Points[i]
	}
	return s.Limit, last
}

// tooFew says so if the steps that decide the knee saw too few responses.
func (r *Report) tooFew(s *Series, good []*Point) string {
	p := good[len(good)-1]
	if s.Knee != nil {
		p = s.Knee
	}
	needed := float64(minResponses)
	if r.Sweep == sweepClients {
		needed *= float64(p.InFlight)
	}
	if got := math.Round(p.Rate.Value * p.Seconds); got < needed {
		return fmt.Sprintf("at %s only %.0f responses came in %s s, too few to give a rate: lengthen -duration", r.load(p.Load), got, text.Digits(p.Seconds, 2))
	}
	return ""
}

// curvePoint returns a step for a fit, which needs positive rates.
func (p *Point) curvePoint(n float64) (curve.Point, bool) {
	return curve.Point{N: n, Rates: p.rates}, len(p.rates) > 0 && slices.Min(p.rates) > 0
}

// fitClients returns nil unless the law describes the steps.
func fitClients(steps []*Point) *ClientFit {
	var points []curve.Point
	for _, p := range steps {
		if point, ok := p.curvePoint(p.Load); ok && p.Limit != Pool {
			points = append(points, point)
		}
	}
	c, err := curve.New(curve.USL, points, alpha)
	const vague = 0.5 // the width of an interval for σ that says nothing
	if err != nil || c.Poor || c.Sigma().High-c.Sigma().Low > vague {
		return nil
	}
	return &ClientFit{
		Sigma: scale.Interval(c.Sigma()), Kappa: scale.Interval(c.Kappa()), Peak: scale.Interval(c.Peak()),
		rate: func(n float64) scale.Interval { return scale.Interval(c.Rate(n)) },
	}
}

// fitProcs fits the laws to the peaks that were the server's own.
func (r *Report) fitProcs(predict []int) {
	var points []curve.Point
	for _, s := range r.Series {
		if s.Limit != Server || s.Verdict != scale.Measured || s.GOMAXPROCS == 0 || s.GOMAXPROCS > r.usableCPUs {
			continue
		}
		if point, ok := r.best(s).curvePoint(float64(s.GOMAXPROCS)); ok {
			points = append(points, point)
		}
	}
	for _, law := range []curve.Law{curve.Amdahl, curve.USL} {
		if c, err := curve.New(law, points, alpha); err == nil {
			r.Fits = append(r.Fits, scale.NewFit(c, points[0].N, points[len(points)-1].N, predict))
		}
	}
}

// best returns the good step with the greatest throughput, or else the first step.
func (r *Report) best(s *Series) *Point {
	best := s.Points[0]
	for _, p := range r.good(s) {
		if p.Rate.Value > best.Rate.Value {
			best = p
		}
	}
	return best
}
