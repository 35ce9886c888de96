package gate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// A class is a group of statuses that are not known to be a success.
type class struct {
	of     func(window.Tally) map[string]float64
	title  string
	limit  string // the check whose limit applies
	advice string
}

var (
	failures   = class{of: func(t window.Tally) map[string]float64 { return t.Failed }, title: "failures", limit: window.Errors}
	rejections = class{of: func(t window.Tally) map[string]float64 { return t.Rejected }, title: "rejections", limit: window.Rejections}
	unclear    = class{
		of: func(t window.Tally) map[string]float64 { return t.Unclear }, title: "statuses that may be failures", limit: window.Errors,
		advice: `; if that is no failure, list it under "successes" in the configuration`,
	}
)

// A count holds one source's requests over all of a side's windows.
type count struct {
	requests float64
	statuses map[string]float64
}

func (c *comparison) counts(side int, cl class) map[string]count {
	counts := map[string]count{}
	for _, w := range c.sides[side].Windows {
		for source, tally := range w.Tallies {
			sum := counts[source]
			if sum.requests += tally.Requests; sum.statuses == nil {
				sum.statuses = map[string]float64{}
			}
			for status, n := range cl.of(tally) {
				sum.statuses[status] += n
			}
			counts[source] = sum
		}
	}
	return counts
}

// statusRose makes a check inconclusive if, in any source, the canary returned
// a status of the class, or all of them together, much more often than the
// baseline. It goes by counts, so it sees sources that are too quiet to have a
// rate in every window. usual is the rate to expect where the baseline lacks the source.
func (c *comparison) statusRose(check *Check, cl class, usual float64) bool {
	bases, canaries := c.counts(0, cl), c.counts(1, cl)
	tests := 0
	for _, canary := range canaries {
		tests += 1 + len(canary.statuses)
	}
	for _, source := range slices.Sorted(maps.Keys(canaries)) {
		base, canary := bases[source], canaries[source]
		rose := func(what string, before, now float64) bool {
			requests := base.requests
			if requests == 0 {
				requests, before = canary.requests, usual*canary.requests
			}
			was, is := before/requests, now/canary.requests
			if !(is > was+c.cfg.Limits[cl.limit].Allowed(was)) || countsP(before, requests, now, canary.requests) >= c.cfg.Alpha/float64(tests) {
				return false
			}
			if check.Source = source; base.requests == 0 {
				check.set(Inconclusive, "%s has %s for %s of the canary's requests, and the baseline has no count to compare that with%s", source, what, Share.Format(is), cl.advice)
			} else {
				check.set(Inconclusive, "%s has %s for %s of the canary's requests, and for %s of the baseline's%s", source, what, Share.Format(is), Share.Format(was), cl.advice)
			}
			return true
		}
		for _, status := range byCount(canary.statuses) {
			if status != "" && rose(fmt.Sprintf("the status %q", status), base.statuses[status], canary.statuses[status]) {
				return true
			}
		}
		if rose(cl.title, window.Sum(base.statuses), window.Sum(canary.statuses)) {
			return true
		}
	}
	return false
}

// countsP returns the chance that the second of two counts would be so much the
// higher, for its requests, if their rates were the same. The square root of a
// count has nearly the same variance whatever the rate, even for small counts.
func countsP(a, ofA, b, ofB float64) float64 {
	const anscombe = 3.0 / 8
	z := 2 * (math.Sqrt((b+anscombe)*ofA) - math.Sqrt((a+anscombe)*ofB)) / math.Sqrt(ofA+ofB)
	return stats.StdNormal.CDF(-z)
}

// byCount returns statuses, the commonest first.
func byCount(counts map[string]float64) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
}

// commonest names the canary's commonest status of a class, for the end of a sentence.
func (c *comparison) commonest(cl class, source string) string {
	counts := c.counts(1, cl)[source].statuses
	if counts == nil && cl.limit == window.Errors {
		counts = map[string]float64{}
		for _, w := range c.sides[1].Windows {
			for status, n := range w.Statuses {
				counts[status] += n
			}
		}
	}
	if statuses := byCount(counts); len(statuses) > 0 && statuses[0] != "" {
		return ", mostly status " + statuses[0]
	}
	return ""
}
