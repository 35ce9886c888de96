package tuned

import (
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/hotline-go/hotline/examples/gateway"
	"github.com/hotline-go/hotline/shardmap"
)

// minSweep is the number of buckets below which none is forgotten.
const minSweep = 4096

// A limiter has a token bucket for each client, and takes no lock to find it.
type limiter struct {
	rate    rate.Limit
	burst   int
	buckets shardmap.Map[string, *rate.Limiter]

	sweeping sync.Mutex
	kept     int // the number of buckets after the last sweep
}

func newLimiter(c gateway.Config) *limiter {
	return &limiter{rate: rate.Limit(c.Rate), burst: c.Burst}
}

func (l *limiter) Allow(client string, now time.Time) bool {
	bucket, ok := l.buckets.Load(client)
	if !ok {
		l.sweep(now)
		bucket, _ = l.buckets.LoadOrStore(client, rate.NewLimiter(l.rate, l.burst))
	}
	return bucket.AllowN(now, 1)
}

// sweep forgets the full buckets, if the map has doubled since it last did.
func (l *limiter) sweep(now time.Time) {
	if !l.sweeping.TryLock() {
		return
	}
	defer l.sweeping.Unlock()
	if l.buckets.Len() < max(minSweep, 2*l.kept) {
		return
	}
	for client, bucket := range l.buckets.All() {
		if bucket.TokensAt(now) >= float64(l.burst) {
			l.buckets.Delete(client)
		}
	}
	l.kept = l.buckets.Len()
}
