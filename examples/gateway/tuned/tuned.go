// Package tuned replaces those of the plain gateway's parts that hotline found
// fault with. docs/tutorial.md has the finding behind each.
package tuned

import (
	"github.com/hotline-go/hotline/examples/gateway"
	"github.com/hotline-go/hotline/examples/gateway/plain"
	"github.com/hotline-go/hotline/pool"
)

// Parts returns a new set of parts. The cache's size must be at least one.
func Parts(c gateway.Config) gateway.Parts {
	return gateway.Parts{
		Tokens:  &verifier{plain.NewVerifier(c), c.Now, newCache[*gateway.Client](maxTokens)},
		Limiter: newLimiter(c),
		Cache:   newCache[*gateway.Response](c.CacheSize),
		Metrics: new(metrics),
		Buffers: buffers{pool.NewBuffers()},
	}
}

// buffers lends the proxy what it would otherwise allocate for each response.
type buffers struct{ *pool.Buffers }

func (b buffers) Get() []byte { return b.Buffers.Get(32 << 10) }
