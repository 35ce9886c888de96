package gateway_test

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/hotline-go/hotline/examples/gateway"
	"github.com/hotline-go/hotline/examples/gateway/internal/backend"
	"github.com/hotline-go/hotline/examples/gateway/internal/traffic"
	"github.com/hotline-go/hotline/examples/gateway/plain"
	"github.com/hotline-go/hotline/examples/gateway/tuned"
)

type version struct {
	name  string
	parts func(gateway.Config) gateway.Parts
	flags []string
}

var (
	versions = []version{{"plain", plain.Parts, nil}, {"tuned", tuned.Parts, []string{"-tuned"}}}
	key      = []byte("a key for the tests")
	shop     = sync.OnceValue(backend.New)
	epoch    = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

func TestMain(m *testing.M) {
	slog.SetLogLoggerLevel(slog.LevelError) // The tests make the backend fail.
	m.Run()
}

// newConfig returns the command's defaults, with a backend in memory.
func newConfig(now func() time.Time) gateway.Config {
	return gateway.Config{
		Backend: &url.URL{Scheme: "http", Host: "backend.invalid"}, Transport: shop(),
		Key: key, Rate: 100_000, Burst: 100_000, CacheSize: 10_000, CacheTTL: time.Minute, Now: now,
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// A rig is a gateway whose clock stands still until it is moved.
type rig struct {
	gateway.Parts
	handler   http.Handler
	now       time.Time
	forwarded []*http.Request
}

func newRig(v version, change func(*gateway.Config)) *rig {
	r := &rig{now: epoch}
	c := newConfig(func() time.Time { return r.now })
	if change != nil {
		change(&c)
	}
	next := c.Transport
	c.Transport = roundTripper(func(out *http.Request) (*http.Response, error) {
		r.forwarded = append(r.forwarded, out)
		return next.RoundTrip(out)
	})
	r.Parts = v.parts(c)
	r.handler = gateway.New(c, r.Parts)
	return r
}

func do(h http.Handler, r traffic.Request) *httptest.ResponseRecorder {
	in, w := httptest.NewRequest(r.Method, r.Target, strings.NewReader(r.Body)), httptest.NewRecorder()
	in.Header.Set("X-Client-Id", "forged")
	if r.Token != "" {
		in.Header.Set("Authorization", "Bearer "+r.Token)
	}
	h.ServeHTTP(w, in)
	return w
}

// get makes a request as a client whose token was issued at the epoch.
func (r *rig) get(client, target string) int {
	return do(r.handler, traffic.Request{Target: target, Token: traffic.Token(key, client, epoch)}).Code
}

// oddToken signs a valid token's claims, with one of them changed or removed.
func oddToken(method jwt.SigningMethod, key any, claim string, value any) string {
	claims := jwt.MapClaims{"aud": "shop", "sub": "ann", "scope": "catalog orders profile", "exp": epoch.Add(time.Hour).Unix()}
	if claims[claim] = value; value == nil {
		delete(claims, claim)
	}
	token, err := jwt.NewWithClaims(method, claims).SignedString(key)
	if err != nil {
		panic(err)
	}
	return token
}

func forEachVersion(t *testing.T, test func(*testing.T, version)) {
	for _, v := range versions {
		t.Run(v.name, func(t *testing.T) { test(t, v) })
	}
}

func TestResponses(t *testing.T) {
	ann, hs256 := traffic.Token(key, "ann", epoch), jwt.SigningMethodHS256
	tests := []struct {
		name, method, target, token, body string
		status                            int
		want                              string
	}{
		{"product", "GET", "/v1/products/7", ann, "", 200, `"name":"Product 7"`},
		{"no product", "GET", "/v1/products/x", ann, "", 404, "no such product"},
		{"search", "GET", "/v1/search?q=pan", ann, "", 200, `{"results":[`},
		{"me", "GET", "/v1/me", ann, "", 200, `{"id":"ann","scopes":["catalog","orders","profile"],"expires":"2026-01-01T01:00:00Z"}`},
		{"order", "POST", "/v1/orders", ann, `{"Address": "here", "price": 0, "items": [{"product": 3, "quantity": 2}]}`,
			201, `{"client":"ann","order":{"items":[{"product":3,"quantity":2}],"address":"here"}}`},
		{"broken order", "POST", "/v1/orders", ann, `{"items"`, 400, "not an order"},
		{"empty order", "POST", "/v1/orders", ann, `{}`, 400, "needs items"},
		{"no quantity", "POST", "/v1/orders", ann, `{"address": "here", "items": [{"product": 3}]}`, 400, "item 1"},
		{"huge order", "POST", "/v1/orders", ann, strings.Repeat(" ", 64<<10+1), 413, "65536 bytes"},
		{"no route", "GET", "/debug/pprof/", ann, "", 404, "no such route"},
		{"no token", "GET", "/v1/products/7", "", "", 401, "is required"},
		{"expired", "GET", "/v1/me", traffic.Token(key, "ann", epoch.Add(-time.Hour)), "", 401, "invalid"},
		{"wrong key", "GET", "/v1/me", traffic.Token([]byte("other"), "ann", epoch), "", 401, "invalid"},
		{"unsigned", "GET", "/v1/me", oddToken(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil), "", 401, "invalid"},
		{"no expiry", "GET", "/v1/me", oddToken(hs256, key, "exp", nil), "", 401, "invalid"},
		{"wrong audience", "GET", "/v1/me", oddToken(hs256, key, "aud", "bank"), "", 401, "invalid"},
		{"wrong scope", "GET", "/v1/products/7", oddToken(hs256, key, "scope", "profile"), "", 403, "scope catalog"},
	}
	forEachVersion(t, func(t *testing.T, v version) {
		r := newRig(v, nil)
		for range 2 { // The second time, the caches are warm.
			for _, tt := range tests {
				w := do(r.handler, traffic.Request{Method: tt.method, Target: tt.target, Token: tt.token, Body: tt.body})
				if w.Code != tt.status || !strings.Contains(w.Body.String(), tt.want) || w.Header().Get("Content-Type") != "application/json" {
					t.Errorf("%s: got %d %v %.100s, want %d and JSON with %s", tt.name, w.Code, w.Header(), w.Body, tt.status, tt.want)
				}
			}
		}
		for _, out := range r.forwarded {
			if out.Header.Get("Authorization") != "" || out.Header.Get("X-Client-Id") != "ann" {
				t.Errorf("the backend was sent %v", out.Header)
			}
		}
	})
}

func TestRateLimit(t *testing.T) {
	forEachVersion(t, func(t *testing.T, v version) {
		r := newRig(v, func(c *gateway.Config) { c.Rate, c.Burst = 1, 2 })
		for i, step := range []struct {
			wait   time.Duration
			client string
			want   int
		}{{0, "ann", 200}, {0, "ann", 200}, {0, "ann", 429}, {0, "bob", 200}, {time.Second, "ann", 200}, {0, "ann", 429}} {
			r.now = r.now.Add(step.wait)
			if got := r.get(step.client, "/v1/me"); got != step.want {
				t.Errorf("step %d: status %d, want %d", i, got, step.want)
			}
		}
	})
}

// A limiter forgets full buckets when it has very many, and must not forget others.
func TestRateLimitOutlastsACrowd(t *testing.T) {
	forEachVersion(t, func(t *testing.T, v version) {
		r := newRig(v, func(c *gateway.Config) { c.Rate, c.Burst = 1, 100 })
		for r.Limiter.Allow("ann", epoch) {
		}
		for i := range 20_000 {
			r.now = r.now.Add(500 * time.Microsecond)
			if !r.Limiter.Allow(strconv.Itoa(i), r.now) {
				t.Fatalf("new client %d was refused", i)
			}
		}
		allowed := 0
		for r.Limiter.Allow("ann", r.now) {
			allowed++
		}
		if allowed != 10 {
			t.Errorf("%d requests allowed after 10 s, want 10", allowed)
		}
	})
}

func TestCache(t *testing.T) {
	forEachVersion(t, func(t *testing.T, v version) {
		r := newRig(v, nil)
		for i, step := range []struct {
			wait   time.Duration
			target string
			calls  int
		}{
			{0, "/v1/products/1", 1}, {59 * time.Second, "/v1/products/1", 1}, {time.Second, "/v1/products/1", 2},
			{0, "/v1/products/1", 2}, {0, "/v1/products/x", 3}, {0, "/v1/products/x", 4}, {0, "/v1/search", 5}, {0, "/v1/search", 6},
		} {
			r.now = r.now.Add(step.wait)
			if r.get("ann", step.target); len(r.forwarded) != step.calls {
				t.Fatalf("step %d: %d calls of the backend, want %d", i, len(r.forwarded), step.calls)
			}
		}
	})
}

func TestBackendDown(t *testing.T) {
	forEachVersion(t, func(t *testing.T, v version) {
		r := newRig(v, func(c *gateway.Config) {
			c.Transport = roundTripper(func(*http.Request) (*http.Response, error) { return nil, errors.New("down") })
		})
		if got := r.get("ann", "/v1/search"); got != http.StatusBadGateway {
			t.Errorf("status %d, want 502", got)
		}
	})
}

func TestCommand(t *testing.T) {
	binary := build(t)
	forEachVersion(t, func(t *testing.T, v version) {
		const n = 500
		s := start(t, binary, v.flags...)
		if got := len(s.send(t, n)); got != n {
			t.Errorf("%d responses, want %d", got, n)
		}
		if got := s.metrics(t)[`gateway_requests_total{code="200",route="product"}`]; got < n/2 || got > n {
			t.Errorf("the metrics count %v products in %d requests", got, n)
		}
		for base, want := range map[string]int{s.admin: 200, s.api: 404} {
			response, err := http.Get(base + "/debug/pprof/mutex")
			if err != nil {
				t.Fatal(err)
			}
			response.Body.Close()
			if response.StatusCode != want {
				t.Errorf("%s: status %d for a profile, want %d", base, response.StatusCode, want)
			}
		}
	})
}
