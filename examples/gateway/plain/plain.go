// Package plain makes the gateway's parts from the usual libraries, used as their
// documentation shows.
package plain

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/hotline-go/hotline/examples/gateway"
)

// Parts returns a new set of parts. It panics if the cache's size is below one.
func Parts(c gateway.Config) gateway.Parts {
	responses, err := lru.New[string, *gateway.Response](c.CacheSize)
	if err != nil {
		panic(err)
	}
	return gateway.Parts{
		Tokens:  NewVerifier(c),
		Limiter: newLimiter(c),
		Cache:   cache{responses},
		Metrics: newMetrics(),
	}
}

type cache struct {
	*lru.Cache[string, *gateway.Response]
}

func (c cache) Add(key string, r *gateway.Response) { c.Cache.Add(key, r) }
