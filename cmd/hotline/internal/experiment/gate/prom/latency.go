package prom

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

var latencyChecks = []string{window.LatencyMean, window.LatencyP95, window.LatencyP99}

// latency records every family's latency, and returns the busiest family.
func (in *interval) latency(given Selector, families []family) Selector {
	if len(families) == 0 {
		for _, name := range latencyChecks {
			in.w.Missing[name] = absent(given, "histogram of latency, such as http_request_duration_seconds", "latency")
		}
		return given
	}
	counts := map[string]float64{}
	for _, f := range families {
		if !f.unsure {
			counts[f.name] = 1 + in.rise(f.part("_count"))
		}
	}
	slices.SortStableFunc(families, func(a, b family) int { return cmp.Compare(counts[b.name], counts[a.name]) })
	busiest := families[0].Selector

	for i, q := range []float64{0, 0.95, 0.99} {
		var readings []window.Metric
		for _, f := range families {
			m, ok := window.Metric{Value: in.mean(f.Selector)}, true
			if q != 0 {
				m, ok = in.quantile(f.Selector, q)
			}
			m.Value, m.Source, m.Requests, m.Unsure = m.Value*secondsIn(f.name), f.text, in.rise(f.part("_count")), f.unsure
			if ok && m.Requests > 0 && finite(m.Value) {
				readings = append(readings, m)
			}
		}
		switch name := latencyChecks[i]; {
		case counts[busiest.name] <= 1:
			in.w.Missing[name] = busiest.text + window.NoTraffic
		case len(readings) == 0 || readings[0].Unsure || 2*readings[0].Requests < counts[busiest.name]-1:
			in.w.Missing[name] = fmt.Sprintf("%s has no buckets, and no quantile %g", busiest, q)
		default:
			in.record(name, readings)
		}
	}
	in.withdrawUnread(latencyChecks...)
	return busiest
}

func (in *interval) mean(sel Selector) float64 {
	return in.rise(sel.part("_sum")) / in.rise(sel.part("_count"))
}

// quantile interpolates in a histogram's buckets, as Prometheus does. Of a
// summary it takes the worst series, since quantiles cannot be added.
func (in *interval) quantile(sel Selector, q float64) (m window.Metric, ok bool) {
	below := buckets(in.rises(sel.part("_bucket")))
	if len(below) == 0 {
		for _, s := range in.after.pick(sel) {
			// A summary's quantile is NaN while its series has had no requests lately.
			if theirs, _ := strconv.ParseFloat(string(s.Metric[model.QuantileLabel]), 64); theirs == q && finite(float64(s.Value)) {
				m, ok = window.Metric{Value: max(m.Value, float64(s.Value)), Rolling: true}, true
			}
		}
		return m, ok
	}
	rank := q * in.rise(sel.part("_count"))
	var low, count float64
	for _, bound := range slices.Sorted(maps.Keys(below)) {
		if below[bound] >= rank {
			return window.Metric{Value: low + (bound-low)*(rank-count)/(below[bound]-count)}, true
		}
		low, count = bound, below[bound]
	}
	// It lies beyond the last bucket. No tail is shorter than the mean.
	return window.Metric{Value: max(low, in.mean(sel)), AtLeast: true}, true
}

// buckets adds up a histogram's series by their finite bounds.
func buckets(samples []*model.Sample) map[float64]float64 {
	below := map[float64]float64{}
	for _, s := range samples {
		if bound, err := strconv.ParseFloat(string(s.Metric[model.BucketLabel]), 64); err == nil && finite(bound) {
			below[bound] += float64(s.Value)
		}
	}
	return below
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
