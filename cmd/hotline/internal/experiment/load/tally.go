package load

import (
	"math"
	"sync"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"
)

// A Result is what a Run counted.
type Result struct {
	Duration    time.Duration
	Connections int   // in the pool
	InFlight    int   // the most requests that they could carry at once
	Dialed      int64 // connections made meanwhile

	Rates []float64 // good responses per second, in each slice
	Bytes int64     // in their bodies

	// These include the requests that were in flight at the end.
	Good     int64
	Failures map[Failure]int64
	Queued   int64 // requests that had to wait for a free connection
	Unsent   int64 // requests that were due, and still waiting at the end

	// Latency runs from when a request was due. Timeouts and unsent requests
	// count with the time that they had waited; other failures do not count.
	Latency Percentiles
	// Service is the part of Latency after sending.
	Service Percentiles
	// Lag is the part for which the generator was late, with a connection free.
	Lag Percentiles
}

// Percentiles summarise durations, to three significant digits.
type Percentiles struct {
	P50  time.Duration `json:"p50_ns"`
	P75  time.Duration `json:"p75_ns"`
	P90  time.Duration `json:"p90_ns"`
	P99  time.Duration `json:"p99_ns"`
	P999 time.Duration `json:"p999_ns"`
	Max  time.Duration `json:"max_ns"`
}

// A sample is the outcome of one request.
type sample struct {
	at                    time.Duration // since counting began
	latency, service, lag time.Duration
	size                  int64
	failure               Failure
	queued                bool
	late                  bool // it was in flight at the end
}

// A tally sums the samples of a run.
type tally struct {
	slice time.Duration

	mu                    sync.Mutex
	sum                   Result
	sent                  int64   // the warm-up included
	slices                []int64 // good responses
	latency, service, lag histogram
}

func newTally() tally {
	return tally{sum: Result{Failures: map[Failure]int64{}}, latency: newHistogram(), service: newHistogram(), lag: newHistogram()}
}

// A batch holds one slot's samples, so that the slots seldom contend for the tally's lock.
type batch struct {
	tally   *tally
	sent    int64
	samples [16]sample
	n       int
}

func (b *batch) add(s sample) {
	b.samples[b.n] = s
	if b.n++; b.n == len(b.samples) {
		b.flush()
	}
}

func (b *batch) flush() {
	b.tally.mu.Lock()
	defer b.tally.mu.Unlock()
	b.tally.sent += b.sent
	for i := range b.n {
		b.tally.add(&b.samples[i])
	}
	b.sent, b.n = 0, 0
}

func (t *tally) add(s *sample) {
	if s.queued {
		t.sum.Queued++
	}
	if s.failure == "" || s.failure == Timeout {
		t.latency.record(s.latency, 1)
		t.service.record(s.service, 1)
		t.lag.record(s.lag, 1)
	}
	if s.failure != "" {
		t.sum.Failures[s.failure]++
		return
	}
	if t.sum.Good++; s.late {
		return
	}
	if i := int(s.at / t.slice); i < len(t.slices) {
		t.slices[i]++
	}
	t.sum.Bytes += s.size
}

// addUnsent counts the requests that were due by end and never sent. Their
// latency is only known to exceed their age, so those younger than the median,
// which would lower it, are left out.
func (t *tally) addUnsent(rate float64, end time.Duration) {
	const groups = 1000
	t.sum.Unsent = max(0, int64(math.Ceil(end.Seconds()*rate))-t.sent)
	median, group := t.latency.at(50), 1+t.sum.Unsent/groups
	for i := int64(0); i < t.sum.Unsent; i += group {
		if age := end - dueTime(t.sent+i, rate); age > median {
			t.latency.record(age, min(group, t.sum.Unsent-i))
		}
	}
}

func (t *tally) result(duration time.Duration) *Result {
	r := t.sum
	r.Duration = duration
	for _, n := range t.slices {
		r.Rates = append(r.Rates, float64(n)/t.slice.Seconds())
	}
	r.Latency, r.Service, r.Lag = t.latency.percentiles(), t.service.percentiles(), t.lag.percentiles()
	return &r
}

// A histogram counts durations up to longest, in units of grain.
type histogram struct{ *hdrhistogram.Histogram }

const grain, longest = 100 * time.Nanosecond, 24 * time.Hour

func newHistogram() histogram { return histogram{hdrhistogram.New(1, int64(longest/grain), 3)} }

func (h histogram) record(d time.Duration, n int64) {
	_ = h.RecordValues(int64(min(max(d, 0), longest)/grain), n) // it is in range
}

func (h histogram) at(percentile float64) time.Duration {
	return time.Duration(h.ValueAtPercentile(percentile)) * grain
}

func (h histogram) percentiles() Percentiles {
	return Percentiles{h.at(50), h.at(75), h.at(90), h.at(99), h.at(99.9), h.at(100)}
}
