package gate

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// observerPart is the most of a side's requests that may be the gate's own.
const observerPart = 0.2

// traffic returns the requests that a side counted, and those among them that
// seem to be the gate's. A service counts these always or never, so the signs of
// them in a few windows are chance.
func (c *comparison) traffic(side int) (requests float64, observer window.Traffic) {
	var signs int
	for _, w := range c.sides[side].Windows {
		if requests += w.Requests; w.Observer.Requests > 0 {
			signs++
			observer.Requests += w.Observer.Requests
			observer.Seconds += w.Observer.Seconds
		}
	}
	if 2*signs <= len(c.sides[side].Windows) {
		return requests, window.Traffic{}
	}
	return requests, observer
}

// diluted reports whether too many of a side's requests are the gate's own.
// Without a trace in the latency they may not be, so then only the minimum is guarded.
func (c *comparison) diluted(side int) bool {
	requests, observer := c.traffic(side)
	return observer.Requests > 0 && requests >= minRequests && requests-observer.Requests < minRequests ||
		observer.Seconds > 0 && observer.Requests > observerPart*requests
}

// observerInLatency makes a check of latency inconclusive if the gate's own
// requests may have decided it, either way.
func (c *comparison) observerInLatency(check *Check, limit config.Limit) {
	for side, mean := range []float64{check.Base, check.Canary} {
		requests, observer := c.traffic(side)
		if observer.Seconds == 0 {
			continue
		}
		swamped := c.diluted(side)
		if check.Name == window.LatencyMean {
			added := observer.Seconds / requests
			swamped = swamped || added > limit.Allowed(max(0, mean-added))
		}
		if swamped {
			check.blameObserver(side)
		}
	}
}

func (check *Check) blameObserver(side int) {
	check.WindowsNeeded = 0
	check.set(Inconclusive, "%s cannot be checked: the %s's metrics seem to count the gate's own requests, which are too large a part of its traffic: "+
		"serve /debug/pprof outside the code that counts, or label requests with their path", check.Name, roles[side])
}

// fewRequests makes a check inconclusive if a side served too little real traffic.
func (c *comparison) fewRequests(check *Check, side int) bool {
	switch requests, _ := c.traffic(side); {
	case c.diluted(side):
		check.blameObserver(side)
	case requests > 0 && requests < minRequests:
		check.set(Inconclusive, "the %s served only %.0f requests, and %d are needed: send it more traffic, or use a longer -window", roles[side], requests, minRequests)
	default:
		return false
	}
	return true
}

// loaded reports whether a service's requests or its CPU profiles show that it had work.
func (c *comparison) loaded(side int) bool {
	if requests, observer := c.traffic(side); requests-observer.Requests >= minRequests {
		return true
	}
	profiles := c.sides[side].Profiles(window.CPU)
	return len(profiles) > 0 && !slices.ContainsFunc(profiles, func(p *window.Profile) bool { return p.Total() <= idleCPU*p.Wall.Seconds() })
}
