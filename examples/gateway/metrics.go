package gateway

import "github.com/prometheus/client_golang/prometheus"

// DurationBuckets is the number of bounds in [Durations].
const DurationBuckets = 16

// The series that a [Metrics] exports.
var (
	InFlight     = prometheus.Opts{Name: "gateway_requests_in_flight", Help: "Requests being served."}
	Requests     = prometheus.Opts{Name: "gateway_requests_total", Help: "Requests served, by route and status code."}
	CacheLookups = prometheus.Opts{Name: "gateway_cache_lookups_total", Help: "Lookups in the response cache, by result."}
	Durations    = prometheus.HistogramOpts{
		Name: "gateway_request_duration_seconds", Help: "Time to serve a request, by route.",
		Buckets: prometheus.ExponentialBuckets(50e-6, 2, DurationBuckets),
	}
)
