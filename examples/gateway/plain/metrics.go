package plain

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hotline-go/hotline/examples/gateway"
)

type metrics struct {
	*prometheus.Registry
	inFlight     prometheus.Gauge
	requests     *prometheus.CounterVec
	durations    *prometheus.HistogramVec
	hits, misses prometheus.Counter
}

func newMetrics() *metrics {
	lookups := prometheus.NewCounterVec(prometheus.CounterOpts(gateway.CacheLookups), []string{"result"})
	m := &metrics{
		Registry:  prometheus.NewRegistry(),
		inFlight:  prometheus.NewGauge(prometheus.GaugeOpts(gateway.InFlight)),
		requests:  prometheus.NewCounterVec(prometheus.CounterOpts(gateway.Requests), []string{"route", "code"}),
		durations: prometheus.NewHistogramVec(gateway.Durations, []string{"route"}),
		hits:      lookups.WithLabelValues("hit"),
		misses:    lookups.WithLabelValues("miss"),
	}
	m.MustRegister(m.inFlight, m.requests, m.durations, lookups)
	return m
}

func (m *metrics) Begin() { m.inFlight.Inc() }

func (m *metrics) End(route string, status int, took time.Duration) {
	m.inFlight.Dec()
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.durations.WithLabelValues(route).Observe(took.Seconds())
}

func (m *metrics) CacheLookup(hit bool) {
	if hit {
		m.hits.Inc()
	} else {
		m.misses.Inc()
	}
}
