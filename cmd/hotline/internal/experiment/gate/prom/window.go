package prom

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// Queries names the metrics to read. The first three are looked for under
// their usual names if they are not given.
type Queries struct {
	Requests, Errors, Latency Selector
	Own                       []Query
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
	in := &interval{before: before, after: after, w: w}
	latency := q.Latency
	if !latency.Given() {
		latency = after.find(latencyName, "_sum")
	}
	requests := in.requests(q, latency)
	w.Observer = in.observer(sent, requests, latency)
	in.latency(latency)
	in.runtime()
	for _, own := range q.Own {
		in.own(own)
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
	reset         error
}

// rises returns how much each series of a counter rose. A series that is new
// started at zero.
func (in *interval) rises(sel Selector) []*model.Sample {
	earlier := map[model.Fingerprint]model.SampleValue{}
	for _, s := range in.before.pick(sel) {
		earlier[s.Metric.Fingerprint()] = s.Value
	}
	var rises []*model.Sample
	for _, s := range in.after.pick(sel) {
		rise := s.Value - earlier[s.Metric.Fingerprint()]
		if rise < 0 && in.reset == nil {
			in.reset = fmt.Errorf("the counter %s was reset: the service restarted, or another instance answered", sel.name)
		}
		rises = append(rises, &model.Sample{Metric: s.Metric, Value: rise})
	}
	return rises
}

func (in *interval) rise(sel Selector) float64 { return sum(in.rises(sel)) }

// set records a metric, unless it is a ratio of nothing.
func (in *interval) set(name string, value float64, source Selector) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		in.w.Missing[name] = source.String() + window.NoTraffic
		return
	}
	in.w.Metrics[name] = window.Metric{Value: value, Source: source.String()}
}

// requests records the requests and their failures, and returns their counter.
func (in *interval) requests(q *Queries, latency Selector) Selector {
	requests := q.Requests
	if !requests.Given() {
		requests = in.after.find(requestsName, "")
		if count := latency.part("_count"); latency.Given() && in.after.statusLabel(requests.name) == "" &&
			(!requests.Given() || in.after.statusLabel(count.name) != "") {
			requests = count
		}
	}
	if !in.after.has(requests.name) {
		in.w.Missing[window.Errors] = absent(requests, "counter of requests, such as http_requests_total", "requests")
		return requests
	}
	rises := in.rises(requests)
	in.w.Requests = sum(rises)

	label, failures := in.after.statusLabel(requests.name), q.Errors
	if !failures.Given() && label == "" {
		failures = in.after.find(errorsName, "")
	}
	var failed, rejected float64
	for _, s := range rises {
		switch status := string(s.Metric[label]); {
		case failedStatus.MatchString(status) && s.Value > 0:
			failed += float64(s.Value)
			in.w.Statuses[status] += float64(s.Value)
		case rejectedStatus.MatchString(status):
			rejected += float64(s.Value)
		}
	}
	switch {
	case in.mislabelled(window.Errors, failures):
	case in.after.has(failures.name) && failed > 0 && len(in.after.pick(failures)) == 0:
		in.w.Missing[window.Errors] = fmt.Sprintf("%s picks no series, though requests ended with status %s: correct the configuration, where a pattern needs =~",
			failures, slices.Min(slices.Collect(maps.Keys(in.w.Statuses))))
	case in.after.has(failures.name):
		in.set(window.Errors, in.rise(failures)/in.w.Requests, failures)
	case failures.Given() || label == "" && in.w.Requests > 0:
		in.w.Missing[window.Errors] = absent(failures, `label such as code="200" on `+requests.name+", and no counter of errors", "errors")
	default:
		in.set(window.Errors, failed/in.w.Requests, requests)
	}
	if label != "" {
		in.set(window.Rejections, rejected/in.w.Requests, requests)
	}
	return requests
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

func (in *interval) latency(sel Selector) {
	if !in.after.has(sel.name + "_sum") {
		for _, name := range []string{window.LatencyMean, window.LatencyP95, window.LatencyP99} {
			in.w.Missing[name] = absent(sel, "histogram of latency, such as http_request_duration_seconds", "latency")
		}
		return
	}
	unit := secondsIn(sel.name)
	in.set(window.LatencyMean, unit*in.mean(sel), sel)
	for name, q := range map[string]float64{window.LatencyP95: 0.95, window.LatencyP99: 0.99} {
		if value, ok := in.quantile(sel, q); ok {
			in.set(name, unit*value, sel)
		} else {
			in.w.Missing[name] = fmt.Sprintf("%s has no buckets, and no quantile %g", sel, q)
		}
	}
}

func (in *interval) mean(sel Selector) float64 {
	return in.rise(sel.part("_sum")) / in.rise(sel.part("_count"))
}

// quantile interpolates in a histogram's buckets, as Prometheus does. Of a
// summary it takes the worst series, since quantiles cannot be added.
func (in *interval) quantile(sel Selector, q float64) (value float64, ok bool) {
	below := buckets(in.rises(sel.part("_bucket")))
	if len(below) == 0 {
		for _, s := range in.after.pick(sel) {
			if theirs, _ := strconv.ParseFloat(string(s.Metric[model.QuantileLabel]), 64); theirs == q {
				value, ok = max(value, float64(s.Value)), true
			}
		}
		return value, ok
	}
	rank := q * in.rise(sel.part("_count"))
	var low, count float64
	for _, bound := range slices.Sorted(maps.Keys(below)) {
		if below[bound] >= rank {
			return low + (bound-low)*(rank-count)/(below[bound]-count), true
		}
		low, count = bound, below[bound]
	}
	// It lies beyond the last bucket. No tail is shorter than the mean.
	return max(low, in.mean(sel)), true
}

// buckets adds up a histogram's series by their finite bounds.
func buckets(samples []*model.Sample) map[float64]float64 {
	below := map[float64]float64{}
	for _, s := range samples {
		if bound, err := strconv.ParseFloat(string(s.Metric[model.BucketLabel]), 64); err == nil && !math.IsInf(bound, 0) && !math.IsNaN(bound) {
			below[bound] += float64(s.Value)
		}
	}
	return below
}

func (in *interval) runtime() {
	in.w.Missing[window.GCPauses] = "there is no metric go_gc_duration_seconds"
	for _, name := range []string{"go_gc_duration_seconds", "go_sched_pauses_total_gc_seconds", "go_gc_pauses_seconds"} {
		if sel := named(name); in.after.has(name + "_sum") {
			delete(in.w.Missing, window.GCPauses)
			in.set(window.GCPauses, in.rise(sel.part("_sum"))/in.w.Wall.Seconds(), sel)
			break
		}
	}
	for name, counter := range map[string]string{window.Allocated: "go_memstats_alloc_bytes_total", window.Collections: "go_gc_duration_seconds_count"} {
		if sel := named(counter); in.after.has(counter) {
			in.set(name, in.rise(sel), sel)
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
		if value, ok := in.quantile(sel, q.Quantile); ok {
			in.set(q.Name, value, sel)
		} else {
			in.w.Missing[q.Name] = fmt.Sprintf("there is no histogram %s, and no such summary with the quantile %g", sel, q.Quantile)
		}
	case !in.after.isCounter(sel.name) && len(in.after.pick(sel)) > 0:
		in.set(q.Name, sum(in.after.pick(sel)), sel)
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
