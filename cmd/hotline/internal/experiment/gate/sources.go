package gate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// A source is one Prometheus metric's readings of a figure. A service that
// speaks both HTTP and gRPC has a source of errors and of latency for each.
type source struct {
	name            string
	values          series // of the windows that have it
	requests        [2]float64
	atLeast         [2]int // how many of the values are only a lower bound
	unsure, rolling bool
}

// sources returns the sources of a figure. The first is the busiest of those
// that every window has, if there is one.
func (c *comparison) sources(name string) []*source {
	byName := map[string]*source{}
	for i, side := range c.sides {
		for _, w := range side.Windows {
			first, seen := w.Metrics[name], map[string]bool{}
			for _, m := range append([]window.Metric{first}, first.Others...) {
				if seen[m.Source] {
					continue
				}
				s := cmp.Or(byName[m.Source], &source{name: m.Source})
				byName[m.Source], seen[m.Source] = s, true
				s.values[i], s.requests[i] = append(s.values[i], m.Value), s.requests[i]+m.Requests
				s.unsure, s.rolling = s.unsure || m.Unsure, s.rolling || m.Rolling
				if m.AtLeast {
					s.atLeast[i]++
				}
			}
		}
	}
	weight := func(s *source) float64 {
		if !c.complete(s) {
			return -1
		}
		return s.requests[0] + s.requests[1]
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *source) int {
		return cmp.Or(cmp.Compare(weight(b), weight(a)), cmp.Compare(a.name, b.name))
	})
}

// complete reports whether a source is surely about the service's requests, and is in every window.
func (c *comparison) complete(s *source) bool {
	return !s.unsure && len(s.values[0]) == len(c.sides[0].Windows) && len(s.values[1]) == len(c.sides[1].Windows)
}

// judgeSources judges the first source in full. Any other takes its place if it
// is beyond the limit, and not by mere noise.
func (c *comparison) judgeSources(check *Check, m metricCheck, settings config.Own, sources []*source) {
	part := *c
	if len(sources) > 1 {
		part.alpha /= 2
	}
	part.judgeSource(check, m, settings, sources[0])
	for _, s := range sources[1:] {
		if check.Verdict == Fail || s.values.windows() < config.MinWindows || min(s.requests[0], s.requests[1]) < minRequests {
			continue
		}
		part.alpha, part.paired = c.alpha/2/float64(len(sources)-1), c.paired && c.complete(s)
		other, titled := &Check{Name: check.Name}, m
		titled.title += " in " + s.name
		part.judgeSource(other, titled, settings, s)
		if other.Verdict == Fail && s.unsure {
			other.set(Inconclusive, "%s; if that is about calls that the service makes, name the metrics of its own requests in the configuration", other.Reason)
		}
		if other.Verdict == Fail || check.Verdict != Inconclusive && other.overLimit() && (other.P == nil || *other.P < passAlpha) {
			*check = *other
		}
	}
}

func (c *comparison) judgeSource(check *Check, m metricCheck, settings config.Own, s *source) {
	check.Unit, check.Source = m.unit, s.name
	if s.rolling {
		judgeRolling(check, m.title, settings, s)
		return
	}
	c.judge(check, measure{title: m.title, values: s.values, limit: settings.Limit, spiky: m.spiky, lowerIsWorse: settings.LowerIsWorse})
	mostly := func(side int) bool { return 2*s.atLeast[side] > len(s.values[side]) }
	switch {
	case check.Verdict != Pass || !mostly(1):
	case mostly(0):
		check.Figures = nil
		check.set(Skipped, "it lies beyond the last bucket of %s on both sides: add larger buckets", s.name)
	default:
		check.set(Inconclusive, "%s lies beyond the last bucket of %s on the canary only, so its rise cannot be measured: add larger buckets", m.title, s.name)
	}
}

// judgeRolling looks at a summary's quantile. Every window repeats nearly the
// same value, warm-up included, so it is one reading: too little for a failure
// or a pass, but enough for a doubt.
func judgeRolling(check *Check, title string, settings config.Own, s *source) {
	const why = "%s is a summary, whose quantiles cover the last ten minutes or so and not one window"
	base, canary := s.values[0][len(s.values[0])-1], s.values[1][len(s.values[1])-1]
	allowed, rise := settings.Limit.Allowed(base), canary-base
	limit := base + allowed
	if settings.LowerIsWorse {
		rise, limit = -rise, base-allowed
	}
	if rise <= allowed {
		check.set(Skipped, why+": use a histogram", s.name)
		return
	}
	check.Figures = &Figures{Base: base, Canary: canary, Limit: limit}
	check.set(Inconclusive, "%s is beyond its limit (%s), but "+why+": measure again once the canary's start is older than that, or use a histogram",
		title, check.Change(base, canary), s.name)
}
