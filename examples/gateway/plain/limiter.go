package plain

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hotline-go/hotline/examples/gateway"
)

// minSweep is the number of buckets below which none is forgotten.
const minSweep = 4096

// A limiter has a token bucket for each client.
type limiter struct {
	rate  rate.Limit
	burst int

	mu      sync.RWMutex
	buckets map[string]*rate.Limiter
	sweepAt int // the number of buckets at which to forget the full ones
}

func newLimiter(c gateway.Config) *limiter {
	return &limiter{rate: rate.Limit(c.Rate), burst: c.Burst, buckets: map[string]*rate.Limiter{}, sweepAt: minSweep}
}

func (l *limiter) Allow(client string, now time.Time) bool {
	l.mu.RLock()
	bucket := l.buckets[client]
	l.mu.RUnlock()
	if bucket == nil {
		bucket = l.add(client, now)
	}
	return bucket.AllowN(now, 1)
}

func (l *limiter) add(client string, now time.Time) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if bucket := l.buckets[client]; bucket != nil {
		return bucket
	}
	if len(l.buckets) >= l.sweepAt {
		// A full bucket is the same as a new one.
		maps.DeleteFunc(l.buckets, func(_ string, b *rate.Limiter) bool { return b.TokensAt(now) >= float64(l.burst) })
		l.sweepAt = max(minSweep, 2*len(l.buckets))
	}
	bucket := rate.NewLimiter(l.rate, l.burst)
	l.buckets[client] = bucket
	return bucket
}
