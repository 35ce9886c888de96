package signals

import (
	"math"
	"runtime/metrics"
	"time"

	"github.com/hotline-go/hotline/internal/tune/control"
)

// trackingPeriod is the runtime's: it times one in so many of a goroutine's waits.
const trackingPeriod = 8

// A scheduler reads the calling process's Go scheduler. None of these metrics
// takes the scheduler's lock, as runtime.GOMAXPROCS(0) does.
type scheduler struct {
	samples  []metrics.Sample
	counts   []uint64 // of the delays, at the last reading
	lockWait rate
}

func newScheduler() *scheduler {
	return &scheduler{samples: []metrics.Sample{
		{Name: "/sched/gomaxprocs:threads"},
		{Name: "/sched/latencies:seconds"},
		{Name: "/sync/mutex/wait/total:seconds"},
	}}
}

func (r *scheduler) read(now time.Time, s *control.Signals) {
	metrics.Read(r.samples)
	s.Procs = int(r.samples[0].Value.Uint64())
	delays := r.samples[1].Value.Float64Histogram()
	if elapsed := now.Sub(r.lockWait.at); r.counts != nil && elapsed > 0 {
		bucket, n := P95(r.counts, delays.Counts)
		s.Delay, s.Wakeups = 0, float64(n*trackingPeriod)/elapsed.Seconds()
		if n > 0 {
			s.Delay = seconds(math.Max(delays.Buckets[bucket], 0))
		}
	}
	r.counts = append(r.counts[:0], delays.Counts...)
	s.LockWait = r.lockWait.next(now, seconds(r.samples[2].Value.Float64()))
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// P95 returns the bucket that holds the 95th percentile of what a histogram has
// gained between two readings, and the number of values gained.
func P95(before, after []uint64) (bucket int, n uint64) {
	for i := range after {
		n += after[i] - before[i]
	}
	var below uint64
	for i := range after {
		if below += after[i] - before[i]; below*100 >= n*95 {
			return i, n
		}
	}
	return 0, 0
}
