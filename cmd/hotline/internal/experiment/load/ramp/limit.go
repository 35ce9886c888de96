package ramp

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/load"
)

const (
	// full is the CPU utilisation at which the server or the generator counts as saturated.
	full = 0.9
	// minShare is the smallest fraction of the shared CPUs whose loss matters to the server.
	minShare = 0.1
	// maxLost is the largest fraction of the wanted CPU time that other work may take.
	maxLost = 0.2
)

// limitOf says what limited a step, if it was something other than the server.
func (r *Report) limitOf(p *Point) Limit {
	c := p.CPUs
	switch {
	case 2*p.Errors[load.Exhausted] > p.failures():
		return Generator
	case r.failed(p):
		return Errors
	case r.Sweep == sweepRate && !p.behind() && p.Latency.P50 <= queueing*p.unloaded+slack:
		return "" // nothing held it back
	case c.Lost > minShare && c.Lost > maxLost*(c.Lost+c.Generator+c.Server):
		return OtherWork
	case c.Generator >= full*float64(c.Threads):
		return Generator
	case c.Shared > 0 && c.Busy+c.Lost >= full*float64(c.Shared) && c.Generator >= minShare*float64(c.Shared):
		return Machine
	case r.Sweep == sweepClients && float64(p.InFlight) < p.Load:
		return Pool
	case r.Sweep == sweepRate && 2*p.Queued > p.Good && p.Service.P50 < p.unloaded*3/2:
		return Pool // requests queued for a connection, and the server had not slowed
	}
	return ""
}

// limit says what holds a series' throughput down, given the steps from its knee on. If even
// the first rate was too high, it is given all the steps.
func (r *Report) limit(s *Series, from []*Point) Limit {
	past := from[min(1, len(from)-1):]
	if s.Knee == nil {
		past = from
	}
	next := past[0]
	switch {
	case r.failed(next):
		return next.Limit
	case next.Limit == Pool && (r.Sweep == sweepRate || 2*from[0].Load > float64(next.InFlight)):
		return Pool
	}
	// One step may be an accident, so a limit must show in half of the steps.
	past = slices.DeleteFunc(slices.Clone(past), r.failed)
	others := 0
	for _, limit := range []Limit{OtherWork, Generator, Machine} {
		for _, p := range past {
			if p.Limit == limit {
				others++
			}
		}
		if 2*others >= len(past) {
			return limit
		}
	}
	return Server
}
