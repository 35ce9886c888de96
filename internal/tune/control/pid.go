package control

import (
	"math"
	"time"
)

// The PID works on the logarithm of the setting and its error is a fraction of
// the setting, so one set of gains serves 2 CPUs and 256.
const (
	gainP = 0.3
	gainI = 2.0  // a second
	gainD = 0.01 // seconds

	// The advice moves once the output has stayed this far from it for this long.
	deadBand = 0.1
	dwell    = 500 * time.Millisecond
)

type pid struct {
	weights   Weights
	integral  float64 // at most 0, which is the upper bound
	lastError float64
	output    float64 // Ps, unrounded
	advice    int
	max       int           // the upper bound of the last step
	away      time.Duration // for which the output has been outside the dead band
}

// step returns the advice.
func (p *pid) step(s *Signals) int {
	top := float64(s.Max)
	if s.Max != p.max {
		if p.advice == p.max {
			p.output, p.advice = top, s.Max
		}
		p.output, p.max = min(p.output, top), s.Max
		p.integral = math.Log(p.output / top)
	}
	dt := clamp(s.Elapsed.Seconds(), 0.01, 0.25) // a stall must not become a leap
	e := p.error(s)
	// Anti-windup: the integral never asks for more than the bounds can give.
	floor := math.Log(float64(s.Min) / top)
	p.integral = clamp(p.integral+gainI*e*dt, floor, 0)
	p.output = top * math.Exp(clamp(p.integral+gainP*e+gainD*(e-p.lastError)/dt, floor, 0))
	p.lastError = e

	rounded := int(math.Round(p.output))
	far := math.Abs(p.output-float64(p.advice)) > max(0.6, deadBand*float64(p.advice))
	if p.away += s.Elapsed; !far && (p.output < top || p.advice == s.Max) {
		p.away = 0
	}
	if p.away >= dwell {
		p.advice, p.away = rounded, 0
	}
	p.advice = clamp(p.advice, s.Min, s.Max)
	return p.advice
}

// error weighs the signals that are present into a number from -1 (far too many
// Ps) to 1. It judges the PID's own output and not the setting in force, so the
// advice settles even where nobody takes it.
func (p *pid) error(s *Signals) float64 {
	// room is the error against a number of free CPUs. Exceeding them is a fault
	// only if that is seen to hurt; until then the output drifts back up.
	room := func(free float64, hurts bool) float64 {
		r := clamp((free-p.output)/p.output, -1, 1)
		if !hurts {
			return max(r, 0.05)
		}
		return r
	}
	cpus, own := float64(s.CPUs), max(s.Usage, 0)
	hasLoad := s.Load >= 0 && s.Usage >= 0
	quotaRoom, loadRoom := 1.0, 1.0
	// A greedy neighbour takes all that it is given, so give up half at most.
	if hasLoad {
		loadRoom = room(max(cpus-max(s.Load-own, 0), cpus/2), s.crowded())
	}
	if s.Quota > 0 {
		quotaRoom = room(max(math.Ceil(s.Quota)-max(s.GroupUsage-own, 0), s.Quota/2), s.throttled())
	}
	// Spare quota is no reason to grow on a full machine, nor the reverse.
	tighter := min(quotaRoom, loadRoom)
	growth := max(tighter, 0)

	var sum, weights float64
	add := func(weight, term float64) { sum, weights = sum+weight*term, weights+weight }
	if s.Usage >= 0 {
		busy := min(own/float64(max(s.Procs, 1)), 1)
		add(p.weights.CPU, min(quotaRoom, growth*busy))
	}
	if hasLoad {
		add(p.weights.Load, min(loadRoom, growth))
	}
	if wait := max(s.Delay, s.RunQueue); wait >= 0 {
		// Waiting calls for more Ps if there is room for them, and fewer if not.
		add(p.weights.Delay, urgency(wait)*tighter)
	}
	if weights == 0 {
		return 1
	}
	return sum / weights
}

// urgency rises from 0 at a wait of 0.1 ms to 1 at 10 ms, Go's time slice.
func urgency(wait time.Duration) float64 {
	return clamp(math.Log10(float64(wait)/float64(100*time.Microsecond))/2, 0, 1)
}
