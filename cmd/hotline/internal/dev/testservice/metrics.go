package testservice

import (
	"bytes"
	"fmt"
	"net/http"
	"runtime"
	"sync"
	"time"
)

// bounds are client_golang's default buckets.
var bounds = [...]float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10}

// metrics serves what client_golang would, under its usual names.
type metrics struct {
	mu       sync.Mutex
	statuses map[int]int
	buckets  [len(bounds)]int
	count    int
	seconds  float64
}

func (m *metrics) observe(status int, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.statuses[status]++
	m.count++
	m.seconds += took.Seconds()
	for i, bound := range bounds {
		if took.Seconds() <= bound {
			m.buckets[i]++
		}
	}
}

func (m *metrics) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	var mem runtime.MemStats
	runtime.ReadMemStats(&mem)
	var b bytes.Buffer
	fmt.Fprintf(&b, "# TYPE go_gc_duration_seconds summary\ngo_gc_duration_seconds_sum %g\ngo_gc_duration_seconds_count %d\n", float64(mem.PauseTotalNs)/1e9, mem.NumGC)
	fmt.Fprintf(&b, "# TYPE go_memstats_alloc_bytes_total counter\ngo_memstats_alloc_bytes_total %d\n", mem.TotalAlloc)

	m.mu.Lock()
	fmt.Fprintln(&b, "# TYPE http_requests_total counter")
	for status, n := range m.statuses {
		fmt.Fprintf(&b, "http_requests_total{code=\"%d\"} %d\n", status, n)
	}
	const latency = "http_request_duration_seconds"
	fmt.Fprintf(&b, "# TYPE %s histogram\n", latency)
	for i, bound := range bounds {
		fmt.Fprintf(&b, "%s_bucket{le=\"%g\"} %d\n", latency, bound, m.buckets[i])
	}
	fmt.Fprintf(&b, "%s_bucket{le=\"+Inf\"} %d\n%[1]s_sum %[3]g\n%[1]s_count %[2]d\n", latency, m.count, m.seconds)
	m.mu.Unlock()

	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	_, _ = b.WriteTo(w) // the caller has gone
}
