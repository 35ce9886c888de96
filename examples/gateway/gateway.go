// Package gateway is the API gateway of a small shop, on which docs/tutorial.md
// uses hotline. It routes a request, checks its token and its client's rate, and
// answers from a cache or from the backend.
package gateway

import (
	"encoding/json"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Config holds a gateway's settings. Every field is required.
type Config struct {
	Backend   *url.URL
	Transport http.RoundTripper
	Key       []byte  // signs the tokens
	Rate      float64 // requests a second, for each client
	Burst     int
	CacheSize int // responses
	CacheTTL  time.Duration
	Now       func() time.Time
}

type gateway struct {
	Config
	Parts
	proxy *httputil.ReverseProxy
}

// New returns the gateway's public handler.
func New(config Config, parts Parts) http.Handler {
	g := &gateway{Config: config, Parts: parts}
	g.proxy = g.newProxy()

	mux := http.NewServeMux()
	mux.Handle("GET /v1/products/{id}", g.measured("product", g.guarded("catalog", g.cached)))
	mux.Handle("GET /v1/search", g.measured("search", g.guarded("catalog", g.uncached)))
	mux.Handle("POST /v1/orders", g.measured("order", g.guarded("orders", g.order)))
	mux.Handle("GET /v1/me", g.measured("me", g.guarded("profile", me)))
	mux.Handle("/", g.measured("none", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "no such route")
	}))
	return mux
}

// measured reports each request to the metrics, under the name of its route.
func (g *gateway) measured(route string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		began := g.Now()
		sw := &statusWriter{ResponseWriter: w, status: http.StatusOK}
		g.Metrics.Begin()
		defer func() { g.Metrics.End(route, sw.status, g.Now().Sub(began)) }()
		next(sw, r)
	}
}

// guarded admits a request whose token has the scope and whose client is within its rate.
func (g *gateway) guarded(scope string, next func(http.ResponseWriter, *http.Request, *Client)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		client, problem := g.identify(r)
		switch {
		case client == nil:
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, http.StatusUnauthorized, problem)
		case !slices.Contains(client.Scopes, scope):
			refuse(w, http.StatusForbidden, "the token lacks the scope "+scope)
		case !g.Limiter.Allow(client.ID, g.Now()):
			w.Header().Set("Retry-After", "1")
			refuse(w, http.StatusTooManyRequests, "too many requests")
		default:
			next(w, r, client)
		}
	}
}

func (g *gateway) identify(r *http.Request) (client *Client, problem string) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, "a bearer token is required"
	}
	client, err := g.Tokens.Verify(token)
	if err != nil {
		return nil, "the token is invalid or has expired"
	}
	return client, ""
}

func me(w http.ResponseWriter, _ *http.Request, client *Client) {
	writeJSON(w, http.StatusOK, client)
}

func refuse(w http.ResponseWriter, status int, reason string) {
	writeJSON(w, status, struct {
		Error string `json:"error"`
	}{reason})
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v) // It fails only if the client has gone.
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets the proxy flush.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
