package gate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

const (
	// minRequests is the fewest from which an error rate or a tail means anything.
	minRequests = 100
	// sickErrorRate is so high that matching the baseline proves nothing.
	sickErrorRate = 0.25
	// sickRejectionRate leaves too few requests that did any work.
	sickRejectionRate = 0.9
)

// A metricCheck compares one of [window.Window.Metrics].
type metricCheck struct {
	name, title string
	unit        Unit
	spiky       bool
	// required checks are inconclusive, not skipped, if both sides lack the metric.
	required   bool
	ofRequests bool
}

var goldenMetrics = []metricCheck{
	{name: window.CPUWait, title: "the wait for a CPU", unit: Seconds, spiky: true},
	{name: window.Errors, title: "the error rate", unit: Share, required: true, ofRequests: true},
	{name: window.Rejections, title: "the rate of rejected requests", unit: Share, ofRequests: true},
	{name: window.LatencyMean, title: "mean latency", unit: Seconds, spiky: true, required: true, ofRequests: true},
	{name: window.LatencyP95, title: "P95 latency", unit: Seconds, spiky: true, ofRequests: true},
	{name: window.LatencyP99, title: "P99 latency", unit: Seconds, spiky: true, ofRequests: true},
	{name: window.GCPauses, title: "the time in GC pauses", unit: Share, spiky: true},
}

func (c *comparison) metricChecks() []plan {
	var plans []plan
	if c.services {
		for _, m := range goldenMetrics {
			plans = append(plans, plan{m.name, func(check *Check) { c.metric(check, m, config.Own{Limit: c.cfg.Limits[m.name]}) }})
		}
	}
	for _, own := range c.cfg.Own {
		m := metricCheck{name: own.Name, title: own.Name, unit: Number, required: true}
		plans = append(plans, plan{m.name, func(check *Check) { c.metric(check, m, own) }})
	}
	return plans
}

// values returns a metric's value in each window that has it, and its sources.
func (c *comparison) values(name string) (values series, sources []string) {
	for i, side := range c.sides {
		for _, w := range side.Windows {
			if m, ok := w.Metrics[name]; ok {
				values[i], sources = append(values[i], m.Value), append(sources, m.Source)
			}
		}
	}
	slices.Sort(sources)
	return values, slices.Compact(sources)
}

func (c *comparison) metric(check *Check, m metricCheck, settings config.Own) {
	values, _ := c.values(m.name)
	if !c.whole(check, m.name, [2]int{len(values[0]), len(values[1])}, m.required) {
		return
	}
	sources := c.sources(m.name)
	if len(sources) > 1 && !c.complete(sources[0]) {
		check.set(Inconclusive, "%s comes from both %s and %s: name one of them in the configuration", m.title, sources[0].name, sources[1].name)
		return
	}
	c.judgeSources(check, m, settings, sources)
	if m.ofRequests && m.unit == Seconds && check.Figures != nil {
		c.observerInLatency(check, settings.Limit)
	}

	switch {
	case check.Verdict == Fail && m.name == window.CPUWait:
		check.Reason = "the canary is short of CPU, perhaps because of a quota or a busy neighbour: its wait for a CPU rose " + check.Change(check.Base, check.Canary)
	case check.Verdict == Fail && m.name == window.Errors:
		check.Reason += c.commonest(failures, check.Source)
	case check.Verdict == Fail && m.name == window.Rejections:
		check.Reason += c.commonest(rejections, check.Source)
	case check.Verdict != Pass:
	case m.name == window.Errors && (c.statusRose(check, failures, check.Base) || c.statusRose(check, unclear, 0)):
	case m.name == window.Rejections && c.statusRose(check, rejections, check.Base):
	case m.ofRequests && (c.fewRequests(check, 0) || c.fewRequests(check, 1)):
	case m.name == window.Errors && check.Canary > sickErrorRate:
		check.set(Inconclusive, "both sides are failing, with error rates of %s and %s: fix that first", Share.Format(check.Base), Share.Format(check.Canary))
	case m.name == window.Rejections && check.Canary > sickRejectionRate:
		check.set(Inconclusive, "both sides reject nearly all requests, %s and %s: send requests that they accept", Share.Format(check.Base), Share.Format(check.Canary))
	}
}

// whole reports whether every window of both sides has a metric or a profile,
// given how many have. If not, it gives the check its verdict.
func (c *comparison) whole(check *Check, name string, have [2]int, required bool) bool {
	for i, side := range c.sides {
		if have[i] == len(side.Windows) {
			continue
		}
		why := side.Missing(name)
		switch {
		case have == [2]int{} && !required:
			check.set(Skipped, "%s", cmp.Or(why, "neither side has it"))
		case have == [2]int{} && strings.HasSuffix(why, window.NoTraffic):
			check.set(Inconclusive, "%s cannot be checked: %s", name, why) // skipping it would not help
		case have == [2]int{}:
			check.set(Inconclusive, "%s cannot be checked: %s%s", name, cmp.Or(why, "neither side has it"), c.waiver(name))
		default:
			check.set(Inconclusive, "%s cannot be checked on the %s: %s", name, roles[i], cmp.Or(why, "it was not recorded"))
		}
		return false
	}
	return true
}

// waiver says how to do without a built-in check.
func (c *comparison) waiver(name string) string {
	if _, builtIn := c.cfg.Limits[name]; !builtIn {
		return ""
	}
	var names string
	for _, m := range []struct{ metric, skip string }{{window.Errors, "errors"}, {window.LatencyMean, "latency"}} {
		if values, _ := c.values(m.metric); values.windows() == 0 && !c.cfg.Skip[m.metric] {
			names += "," + m.skip
		}
	}
	return "; to judge without it, add -skip " + cmp.Or(names, ","+name)[1:]
}

// unmatchedErrors withholds a pass from a service whose baseline is files, unless
// it is known to fail no more requests than any baseline would allow.
func (c *comparison) unmatchedErrors() {
	canary := c.sides[1]
	if !canary.Service || c.cfg.Skip[window.Errors] {
		return
	}
	check := &Check{Name: window.Errors}
	values, sources := c.values(window.Errors)
	switch rate := stats.Mean(values[1]); {
	case len(values[1]) < len(canary.Windows):
		why := cmp.Or(canary.Missing(window.Errors), "it was not recorded")
		if !strings.HasSuffix(why, window.NoTraffic) {
			why += "; to judge without it, add -skip errors"
		}
		check.set(Inconclusive, "errors cannot be checked on the canary: %s", why)
	case rate > c.cfg.Limits[window.Errors].Slack:
		check.Source = sources[0]
		check.set(Inconclusive, "%s of the canary's requests failed%s, and the baseline's files have no error rate: give its URL or a file from -save-base, or add -skip errors",
			Share.Format(rate), c.commonest(failures, check.Source))
	case c.statusRose(check, failures, 0), c.statusRose(check, unclear, 0), !c.cfg.Skip[window.Rejections] && c.statusRose(check, rejections, 0):
	case !c.fewRequests(check, 1):
		return
	}
	c.report.Checks = append(c.report.Checks, check)
}
