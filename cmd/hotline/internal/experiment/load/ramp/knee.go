package ramp

import (
	"cmp"
	"slices"
	"time"
)

const (
	// nearPeak is the fraction of the peak throughput that a knee has reached.
	nearPeak = 0.9
	// furtherOn is how much more load must have been tried to call a curve flat.
	furtherOn = 1.25
	// keepsUp is the fraction of the requests that a server must answer to sustain a rate.
	keepsUp = 0.95
	// A step has a backlog if its median latency is above queueing*least + slack, where least
	// is the lowest median.
	queueing, slack = 5, 2 * time.Millisecond
)

// failed reports whether a step passed the limit on errors.
func (r *Report) failed(p *Point) bool { return p.ErrorRate > r.MaxErrors }

// good returns a series' steps up to the first that failed.
func (r *Report) good(s *Series) []*Point {
	if i := slices.IndexFunc(s.Points, r.failed); i >= 0 {
		return s.Points[:i]
	}
	return s.Points
}

func peak(points []*Point) (rate float64) {
	for _, p := range points {
		rate = max(rate, p.Rate.Value)
	}
	return rate
}

// behind reports whether a step at a fixed rate answered too few of the requests.
func (p *Point) behind() bool {
	const edges = 2 // requests that may fall just outside the step
	return p.Rate.Value+edges/p.Seconds < keepsUp*p.Load*(1-p.ErrorRate)
}

// knee returns the step from which more load buys no more throughput, or nil if
// no later step shows that.
func (r *Report) knee(s *Series) *Point {
	good := r.good(s)
	if len(good) == 0 {
		return nil
	}
	last := s.Points[len(s.Points)-1]
	if r.Sweep == sweepRate {
		if p := lastSustained(good); p != last {
			return p
		}
		return nil
	}
	top := plateau(good)
	p := good[slices.IndexFunc(good, func(p *Point) bool { return p.Rate.Value >= nearPeak*top })]
	if r.failed(last) || last.Load >= furtherOn*p.Load {
		return p
	}
	return nil
}

// plateau returns the peak throughput, averaged with the runner-up if that is
// close, so that one lucky step does not move the knee.
func plateau(points []*Point) float64 {
	ranked := slices.SortedFunc(slices.Values(points), func(a, b *Point) int { return cmp.Compare(b.Rate.Value, a.Rate.Value) })
	top, second := ranked[0].Rate.Value, ranked[min(1, len(ranked)-1)].Rate.Value
	if second < nearPeak*nearPeak*top {
		return top
	}
	return (top + second) / 2
}

// lastSustained returns the step with the highest rate that built no backlog, or nil.
func lastSustained(points []*Point) *Point {
	// A backlog in the first step too shows as time spent waiting to be sent.
	least := slices.MinFunc(points, func(a, b *Point) int { return cmp.Compare(a.Service.P50, b.Service.P50) }).Service.P50
	for _, p := range slices.Backward(points) {
		if !p.behind() && p.Latency.P50 <= queueing*least+slack {
			return p
		}
	}
	return nil
}
