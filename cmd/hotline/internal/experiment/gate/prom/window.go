package prom

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/prometheus/common/model"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// Queries names the metrics to read. The first three are looked for under
// their usual names if they are not given.
type Queries struct {
	Requests, Errors, Latency Selector
	Own                       []Query
	// Successes are statuses that are no failure, beside the usual ones.
	Successes []string
}

// A Query is one of the user's own metrics: a gauge's value, a counter's rise
// for each request, or a histogram's or summary's mean.
type Query struct {
	Name     string
	Metric   Selector
	Per      Selector // a counter to divide by, in place of the requests
	Quantile float64  // in place of the mean, if not zero
}

// Fill adds to w what happened between two scrapes, and the reason for each
// metric that cannot be had. sent is what the gate asked of the service in that
// time. It fails if a counter was reset.
func (q *Queries) Fill(w *window.Window, before, after *Scrape, sent window.Traffic) error {
	const started = "process_start_time_seconds"
	// The start time is worked out from the boot time, which can wander by a second.
	if before.has(started) && after.has(started) && math.Abs(sum(before.series[started])-sum(after.series[started])) > 1.5 {
		return errors.New("it restarted, or another instance answered (" + started + " changed)")
	}
	in := &interval{before: before, after: after, w: w, known: map[string][]*model.Sample{}}
	latencies := after.families(q.Latency, latencyName, "_sum")
	requests := in.requests(q, latencies)
	latency := in.latency(q.Latency, latencies)
	w.Observer = in.observer(sent, requests, latency)
	in.unread = ""
	in.runtime()
	for _, own := range q.Own {
		in.own(own)
		in.withdrawUnread(own.Name)
	}
	return in.reset
}

// Fail records that no metric could be read for w.
func (q *Queries) Fail(w *window.Window, why error) {
	for _, name := range []string{window.Errors, window.Rejections, window.LatencyMean, window.LatencyP95, window.LatencyP99, window.GCPauses} {
		w.Missing[name] = why.Error()
	}
	for _, own := range q.Own {
		w.Missing[own.Name] = why.Error()
	}
}

type interval struct {
	before, after *Scrape
	w             *window.Window
	known         map[string][]*model.Sample // what rises has returned
	reset         error
	unread        string // a metric that had a value such as NaN, since withdrawUnread
}

// rises returns how much each series of a counter rose. A series that is new
// started at zero.
func (in *interval) rises(sel Selector) []*model.Sample {
	key := fmt.Sprint(sel.name, sel.health, sel.text)
	if known, ok := in.known[key]; ok {
		return slices.Clone(known)
	}
	earlier := map[model.Fingerprint]model.SampleValue{}
	for _, s := range in.before.pick(sel) {
		earlier[s.Metric.Fingerprint()] = s.Value
	}
	var rises []*model.Sample
	for _, s := range in.after.pick(sel) {
		rise := s.Value - earlier[s.Metric.Fingerprint()]
		if !isCount(float64(rise)) {
			in.unread, rise = sel.name, 0
		}
		if rise < 0 && in.reset == nil {
			in.reset = fmt.Errorf("the counter %s was reset: the service restarted, or another instance answered", sel.name)
		}
		rises = append(rises, &model.Sample{Metric: s.Metric, Value: rise})
	}
	if in.unread == "" {
		in.known[key] = slices.Clone(rises)
	}
	return rises
}

// isCount refuses NaN and the infinities, and values so large that their sum would be one.
func isCount(v float64) bool { return math.Abs(v) < 1e100 }

// withdrawUnread makes metrics missing if they were worked out without some
// series, which may be the one that counts the failures.
func (in *interval) withdrawUnread(names ...string) {
	if in.unread == "" {
		return
	}
	for _, name := range names {
		delete(in.w.Metrics, name)
		in.w.Missing[name] = "a series of " + in.unread + " is NaN or infinite"
	}
	in.unread = ""
}

func (in *interval) rise(sel Selector) float64 { return sum(in.rises(sel)) }

// set records a metric, unless it is a ratio of nothing.
func (in *interval) set(name string, value float64, source Selector) {
	in.setReading(name, window.Metric{Value: value}, source)
}

func (in *interval) setReading(name string, m window.Metric, source Selector) {
	if m.Source = source.String(); finite(m.Value) {
		in.w.Metrics[name] = m
	} else {
		in.w.Missing[name] = m.Source + window.NoTraffic
	}
}

// record records a metric as several families have it.
func (in *interval) record(name string, readings []window.Metric) {
	m := readings[0]
	m.Others = readings[1:]
	in.w.Metrics[name] = m
}

// mislabelled records a check as missing if sel wants a value of a label that
// its metric does not have. Such a counter would otherwise stay at zero for ever.
func (in *interval) mislabelled(check string, sel Selector) bool {
	for _, m := range sel.matchers {
		if in.after.has(sel.name) && !m.negated && !m.pattern.MatchString("") &&
			!slices.ContainsFunc(in.after.series[sel.name], func(s *model.Sample) bool { return s.Metric[m.label] != "" }) {
			in.w.Missing[check] = fmt.Sprintf("%s has no label %s: correct the configuration", sel.name, m.label)
			return true
		}
	}
	return false
}

// absent says that a metric is not there: sel if it was given, or else what.
func absent(sel Selector, what, key string) string {
	if sel.Given() {
		return "there is no metric " + sel.String()
	}
	return fmt.Sprintf("there is no %s (the configuration's %q can name one)", what, key)
}

func (in *interval) runtime() {
	in.w.Missing[window.GCPauses] = "there is no metric go_gc_duration_seconds"
	for _, name := range []string{"go_gc_duration_seconds", "go_sched_pauses_total_gc_seconds", "go_gc_pauses_seconds"} {
		if sel := named(name); in.after.has(name + "_sum") {
			delete(in.w.Missing, window.GCPauses)
			in.set(window.GCPauses, in.rise(sel.part("_sum"))/in.w.Wall.Seconds(), sel)
			in.withdrawUnread(window.GCPauses)
			break
		}
	}
	for name, counter := range map[string]string{window.Allocated: "go_memstats_alloc_bytes_total", window.Collections: "go_gc_duration_seconds_count"} {
		if sel := named(counter); in.after.has(counter) {
			in.set(name, in.rise(sel), sel)
			in.withdrawUnread(name)
		}
	}
}

func (in *interval) own(q Query) {
	sel := q.Metric
	switch distribution := len(in.after.pick(sel.part("_sum"))) > 0; {
	case in.mislabelled(q.Name, sel):
	case distribution && q.Quantile == 0:
		in.set(q.Name, in.mean(sel), sel)
	case q.Quantile != 0:
		if m, ok := in.quantile(sel, q.Quantile); ok {
			in.setReading(q.Name, m, sel)
		} else {
			in.w.Missing[q.Name] = fmt.Sprintf("there is no histogram %s, and no such summary with the quantile %g", sel, q.Quantile)
		}
	case !in.after.isCounter(sel.name) && len(in.after.pick(sel)) > 0:
		level := sum(in.after.pick(sel))
		if in.set(q.Name, level, sel); !isCount(level) {
			in.unread = sel.name
		}
	case !in.after.isCounter(sel.name) || !in.after.has(sel.name):
		in.w.Missing[q.Name] = absent(sel, "", "")
	case !q.Per.Given():
		in.set(q.Name, in.rise(sel)/in.w.Requests, sel)
		if in.w.Requests == 0 {
			in.w.Missing[q.Name] = cmp.Or(in.w.Missing[window.Errors], "no requests were counted")
		}
	case in.after.has(q.Per.name):
		in.set(q.Name, in.rise(sel)/in.rise(q.Per), sel)
	default:
		in.w.Missing[q.Name] = absent(q.Per, "", "")
	}
}
