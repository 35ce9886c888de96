package gateway

import (
	"net/http"
	"net/http/httputil"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Parts holds the state that requests share. Each part is safe for concurrent use.
type Parts struct {
	Tokens  Verifier
	Limiter Limiter
	Cache   Cache
	Metrics Metrics
	Buffers httputil.BufferPool // may be nil
}

// A Verifier says whose a token is, or why it is not valid.
type Verifier interface {
	Verify(token string) (*Client, error)
}

// A Client is what a valid token says of its bearer. It is read-only.
type Client struct {
	ID      string    `json:"id"`
	Scopes  []string  `json:"scopes"`
	Expires time.Time `json:"expires"`
}

// A Limiter decides whether a client may make one more request.
type Limiter interface {
	Allow(client string, now time.Time) bool
}

// A Cache keeps a bounded number of responses, and favours those in use.
type Cache interface {
	Get(key string) (*Response, bool)
	Add(key string, r *Response)
}

// A Response is a cached 200. It is read-only.
type Response struct {
	Header  http.Header
	Body    []byte
	Expires time.Time
}

// Metrics counts requests for Prometheus.
type Metrics interface {
	prometheus.Collector
	Begin()
	End(route string, status int, took time.Duration)
	CacheLookup(hit bool)
}
