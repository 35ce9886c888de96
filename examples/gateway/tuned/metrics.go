package tuned

import (
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hotline-go/hotline/examples/gateway"
	"github.com/hotline-go/hotline/percpu"
)

var (
	inFlightDesc  = prometheus.NewDesc(gateway.InFlight.Name, gateway.InFlight.Help, nil, nil)
	requestsDesc  = prometheus.NewDesc(gateway.Requests.Name, gateway.Requests.Help, []string{"route", "code"}, nil)
	lookupsDesc   = prometheus.NewDesc(gateway.CacheLookups.Name, gateway.CacheLookups.Help, []string{"result"}, nil)
	durationsDesc = prometheus.NewDesc(gateway.Durations.Name, gateway.Durations.Help, []string{"route"}, nil)
)

// metrics counts on each CPU apart, and adds up when Prometheus asks.
type metrics struct {
	inFlight, hits, misses percpu.Counter
	served                 percpu.Value[map[outcome]*histogram]
}

type outcome struct {
	route  string
	status int
}

type histogram struct {
	count   uint64
	seconds float64
	buckets [gateway.DurationBuckets + 1]uint64 // not cumulative; the last has no bound
}

func (m *metrics) Begin() { m.inFlight.Add(1) }

func (m *metrics) End(route string, status int, took time.Duration) {
	m.inFlight.Add(-1)
	bucket, _ := slices.BinarySearch(gateway.Durations.Buckets, took.Seconds())
	m.served.Update(func(shard *map[outcome]*histogram) {
		if *shard == nil {
			*shard = map[outcome]*histogram{}
		}
		h := histogramOf(*shard, outcome{route, status})
		h.count++
		h.seconds += took.Seconds()
		h.buckets[bucket]++
	})
}

func (m *metrics) CacheLookup(hit bool) {
	if hit {
		m.hits.Add(1)
	} else {
		m.misses.Add(1)
	}
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{inFlightDesc, requestsDesc, lookupsDesc, durationsDesc} {
		out <- desc
	}
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	// A sum over the CPUs can see a request's end and miss its beginning.
	out <- prometheus.MustNewConstMetric(inFlightDesc, prometheus.GaugeValue, float64(max(0, m.inFlight.Load())))
	out <- prometheus.MustNewConstMetric(lookupsDesc, prometheus.CounterValue, float64(m.hits.Load()), "hit")
	out <- prometheus.MustNewConstMetric(lookupsDesc, prometheus.CounterValue, float64(m.misses.Load()), "miss")

	counts, routes := map[outcome]uint64{}, map[string]*histogram{}
	for shard := range m.served.All() {
		for o, h := range *shard {
			counts[o] += h.count
			histogramOf(routes, o.route).add(h)
		}
	}
	for o, n := range counts {
		out <- prometheus.MustNewConstMetric(requestsDesc, prometheus.CounterValue, float64(n), o.route, strconv.Itoa(o.status))
	}
	for route, h := range routes {
		out <- prometheus.MustNewConstHistogram(durationsDesc, h.count, h.seconds, h.cumulative(), route)
	}
}

func histogramOf[K comparable](all map[K]*histogram, key K) *histogram {
	h := all[key]
	if h == nil {
		h = new(histogram)
		all[key] = h
	}
	return h
}

func (h *histogram) add(other *histogram) {
	h.count += other.count
	h.seconds += other.seconds
	for i, n := range other.buckets {
		h.buckets[i] += n
	}
}

func (h *histogram) cumulative() map[float64]uint64 {
	upTo := map[float64]uint64{}
	var n uint64
	for i, bound := range gateway.Durations.Buckets {
		n += h.buckets[i]
		upTo[bound] = n
	}
	return upTo
}
