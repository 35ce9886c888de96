// Package tuned replaces those of the plain gateway's parts that hotline found
// fault with. docs/tutorial.md has the finding behind each.
package tuned

import (
	"github.com/hotline-go/hotline/examples/gateway"
	"github.com/hotline-go/hotline/examples/gateway/plain"
	"github.com/hotline-go/hotline/pool"
)

// Parts returns a new set of parts. It panics if the cache's size is below one.
func Parts(c gateway.Config) gateway.Parts {
	parts := plain.Parts(c)
	parts.Buffers = buffers{pool.NewBuffers()}
	parts.Tokens = &verifier{parts.Tokens, c.Now, newCache[*gateway.Client](maxTokens)}
	parts.Cache = newCache[*gateway.Response](c.CacheSize)
	parts.Metrics = new(metrics)
	parts.Limiter = newLimiter(c)
	return parts
}

// buffers lends the proxy what it would otherwise allocate for each response.
type buffers struct{ *pool.Buffers }

func (b buffers) Get() []byte { return b.Buffers.Get(32 << 10) }
