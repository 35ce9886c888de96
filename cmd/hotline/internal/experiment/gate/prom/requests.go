package prom

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// A counter is what one family counted in the window.
type counter struct {
	family
	window.Tally
	// understood is set if some series has a known status. Without one,
	// failures could not be told from the rest.
	understood bool
}

func (in *interval) count(q *Queries, f family) counter {
	c := counter{family: f, Tally: window.Tally{Failed: map[string]float64{}, Rejected: map[string]float64{}, Unclear: map[string]float64{}}}
	var bare float64
	for _, s := range in.rises(f.Selector) {
		o, status := q.outcomeOf(s.Metric)
		n := float64(s.Value)
		c.Requests, c.understood = c.Requests+n, c.understood || o != unlabelled && o != unclear
		switch {
		case n == 0:
		case o == failed:
			c.Failed[status] += n
		case o == rejected:
			c.Rejected[status] += n
		case o == unclear:
			c.Unclear[status] += n
		case o == unlabelled:
			bare += n
		}
	}
	if c.understood && bare > 0 {
		c.Unclear["(none)"] = bare
	}
	return c
}

// counters reads every family that counts requests, the busiest first. A
// histogram of latency counts them too.
func (in *interval) counters(q *Queries, latencies []family) []counter {
	families := in.after.families(q.Requests, requestsName, "")
	if !q.Requests.Given() {
		best := 0
		for _, f := range latencies {
			if f.Selector = f.part("_count"); in.after.has(f.name) {
				families = append(families, f)
			}
		}
		for _, f := range families {
			if len(in.after.pick(f.Selector)) > 0 {
				best = max(best, rank(f.name))
			}
		}
		for i, f := range families {
			families[i].unsure = f.health != withHealth && rank(f.name) < best
		}
	}
	var counters []counter
	for _, f := range families {
		counters = append(counters, in.count(q, f))
		if f.health == withoutHealth {
			f.text, f.health = "the health checks in "+f.text, onlyHealth
			in.keep(in.count(q, f))
		}
	}
	sure := func(c counter) float64 {
		if c.unsure {
			return -1
		}
		return c.Requests
	}
	slices.SortStableFunc(counters, func(a, b counter) int { return cmp.Compare(sure(b), sure(a)) })
	return counters
}

// keep records a counter's statuses.
func (in *interval) keep(c counter) {
	if c.Requests > 0 && (c.understood || len(c.Unclear) > 0) {
		if in.w.Tallies == nil {
			in.w.Tallies = map[string]window.Tally{}
		}
		// A histogram may share its name with a counter.
		if c.Requests > in.w.Tallies[c.text].Requests {
			in.w.Tallies[c.text] = c.Tally
		}
	}
}

// requests records the requests and how they ended, and returns their busiest counter.
func (in *interval) requests(q *Queries, latencies []family) Selector {
	counters := in.counters(q, latencies)
	if len(counters) == 0 {
		in.w.Missing[window.Errors] = absent(q.Requests, "counter of requests, such as http_requests_total", "requests")
		return q.Requests
	}
	// Families are not added up, since two may count the same requests.
	busiest := counters[0]
	in.w.Requests = busiest.Requests

	var failures, rejections []window.Metric
	var covered bool // the statuses are those of most requests
	for _, c := range counters {
		in.keep(c)
		if !c.understood || c.Requests == 0 {
			continue
		}
		covered = covered || !c.unsure && 2*c.Requests >= busiest.Requests
		failures = append(failures, c.share(window.Sum(c.Failed)))
		rejections = append(rejections, c.share(window.Sum(c.Rejected)))
		for status, n := range c.Failed {
			in.w.Statuses[status] = max(in.w.Statuses[status], n)
		}
	}
	if covered {
		in.record(window.Rejections, rejections)
	}
	// A counter of errors may count failures that were answered with 200.
	for _, f := range in.after.families(Selector{}, errorsName, "") {
		if q.Errors.Given() || busiest.Requests == 0 {
			break
		}
		f.unsure = covered && (f.unsure || rank(f.name) < rank(busiest.name) || q.Requests.Given())
		c := counter{family: f, understood: true, Tally: window.Tally{Requests: busiest.Requests, Failed: map[string]float64{"": in.rise(f.Selector)}}}
		in.keep(c)
		failures = append(failures, c.share(c.Failed[""]))
	}

	switch {
	case q.Errors.Given():
		in.namedErrors(q.Errors, counters)
	case busiest.Requests == 0:
		in.w.Missing[window.Errors] = busiest.text + window.NoTraffic
	case covered || len(failures) > len(rejections):
		in.record(window.Errors, failures)
	default:
		in.w.Missing[window.Errors] = absent(q.Errors, `label such as code="200" on `+busiest.name+", and no counter of errors", "errors")
	}
	in.withdrawUnread(window.Errors, window.Rejections)
	return busiest.Selector
}

func (c counter) share(n float64) window.Metric {
	return window.Metric{Value: n / c.Requests, Source: c.text, Requests: c.Requests, Unsure: c.unsure}
}

// namedErrors records the failures that the configuration names.
func (in *interval) namedErrors(sel Selector, counters []counter) {
	all := counters[max(0, slices.IndexFunc(counters, func(c counter) bool { return c.name == sel.name }))]
	switch {
	case in.mislabelled(window.Errors, sel):
	case !in.after.has(sel.name):
		in.w.Missing[window.Errors] = absent(sel, "", "")
	case len(all.Failed) > 0 && len(in.after.pick(sel)) == 0:
		in.w.Missing[window.Errors] = fmt.Sprintf("%s picks no series, though requests ended with status %s: correct the configuration, where a pattern needs =~",
			sel, slices.Min(slices.Collect(maps.Keys(all.Failed))))
	default:
		in.set(window.Errors, in.rise(sel)/all.Requests, sel)
	}
}
