package gateway_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/hotline-go/hotline/examples/gateway"
	"github.com/hotline-go/hotline/examples/gateway/internal/traffic"
)

// tick is exact as a number of seconds, so that a sum does not depend on its order.
const tick = time.Second / 512

// moody is the shop, except that the query can ask it to fail or to forbid caching.
func moody(r *http.Request) (*http.Response, error) {
	if r.URL.RawQuery == "down" {
		return nil, errors.New("down")
	}
	response, err := shop().RoundTrip(r)
	switch r.URL.RawQuery {
	case "busy":
		response.StatusCode = http.StatusServiceUnavailable
	case "private":
		response.Header.Set("Cache-Control", "private")
		response.Header.Set("X-For", r.Header.Get("X-Client-Id"))
	}
	return response, err
}

// oddTokens returns tokens that are valid throughout, never, only early and only late.
func oddTokens() []string {
	hs256, ann := jwt.SigningMethodHS256, traffic.Token(key, "ann", epoch)
	return []string{
		ann, ann, traffic.Token(key, "bob", epoch), traffic.Token(key, "cy", epoch),
		"", "junk", ann[:len(ann)-4], traffic.Token([]byte("other"), "ann", epoch),
		oddToken(hs256, key, "scope", "profile"),
		oddToken(hs256, key, "exp", epoch.Add(20*time.Second).Unix()),
		oddToken(hs256, key, "nbf", epoch.Add(20*time.Second).Unix()),
	}
}

func randomRequest(random *rand.Rand, tokens []string) traffic.Request {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	r := traffic.Request{Method: pick("GET", "GET", "GET", "GET", "HEAD", "DELETE"), Token: pick(tokens...)}
	switch random.IntN(8) {
	case 0:
		r.Method, r.Target = "POST", "/v1/orders"
		r.Body = pick(`{`, `{}`, fmt.Sprintf(`{"address": "here", "items": [{"quantity": %d}]}`, random.IntN(120)))
	case 1, 2:
		r.Target = pick("/v1/me", "/v1/search", "/v1//me", "/")
	default:
		r.Target = fmt.Sprint("/v1/products/", random.IntN(12)-1)
	}
	r.Target += pick("", "", "", "", "?down", "?busy", "?private")
	return r
}

func describe(w *httptest.ResponseRecorder) string {
	return fmt.Sprintf("%d %v %s", w.Code, w.Result().Header, w.Body)
}

func scrape(t *testing.T, m gateway.Metrics) string {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(m)
	w := do(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), traffic.Request{Target: "/"})
	if w.Code != http.StatusOK {
		t.Errorf("scraping: %s", describe(w))
	}
	return w.Body.String()
}

// The versions evict differently. So with a small cache only the responses must
// agree, and with a large one, the metrics and the calls of the backend too.
func TestSameResponses(t *testing.T) {
	tokens, statuses := oddTokens(), map[int]bool{}
	for seed := range uint64(8) {
		evicts := seed%2 == 0
		var rigs [2]*rig
		for i, v := range versions {
			rigs[i] = newRig(v, func(c *gateway.Config) {
				c.Rate, c.Burst, c.CacheTTL, c.Transport = 2, 3, 5*time.Second, roundTripper(moody)
				if evicts {
					c.CacheSize = 3
					return
				}
				c.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
					rigs[i].now = rigs[i].now.Add(tick << (len(rigs[i].forwarded) % 6))
					return moody(r)
				})
			})
		}
		plain, tuned := rigs[0], rigs[1]
		random := rand.New(rand.NewPCG(seed, 0))
		for step := range 1000 {
			r, wait := randomRequest(random, tokens), tick*time.Duration(random.IntN(50))
			plain.now, tuned.now = plain.now.Add(wait), tuned.now.Add(wait)
			w := do(plain.handler, r)
			statuses[w.Code] = true
			if want, got := describe(w), describe(do(tuned.handler, r)); got != want {
				t.Fatalf("seed %d, step %d: %+v\nplain: %s\ntuned: %s", seed, step, r, want, got)
			}
		}
		if evicts {
			continue
		}
		if len(plain.forwarded) != len(tuned.forwarded) {
			t.Errorf("seed %d: plain called the backend %d times, and tuned %d", seed, len(plain.forwarded), len(tuned.forwarded))
		}
		if want, got := scrape(t, plain.Metrics), scrape(t, tuned.Metrics); got != want {
			t.Errorf("seed %d: the metrics differ\nplain: %s\ntuned: %s", seed, want, got)
		}
	}
	for _, status := range []int{200, 201, 400, 401, 403, 404, 429, 502, 503} {
		if !statuses[status] {
			t.Errorf("no request got status %d", status)
		}
	}
}

func TestSameResponsesInParallel(t *testing.T) {
	c := newConfig(func() time.Time { return epoch })
	c.CacheSize, c.Transport = 3, roundTripper(moody)
	plainParts, tunedParts := versions[0].parts(c), versions[1].parts(c)
	plain, tuned, tokens := gateway.New(c, plainParts), gateway.New(c, tunedParts), oddTokens()
	var wg sync.WaitGroup
	for seed := range uint64(8) {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			for step := range 500 {
				r := randomRequest(random, tokens)
				if want, got := describe(do(plain, r)), describe(do(tuned, r)); got != want {
					t.Errorf("%+v\nplain: %s\ntuned: %s", r, want, got)
					return
				}
				if step%100 == 0 {
					scrape(t, tunedParts.Metrics)
				}
			}
		})
	}
	wg.Wait()
	counts := func(m gateway.Metrics) []string {
		return slices.DeleteFunc(strings.Split(scrape(t, m), "\n"), func(line string) bool { return strings.Contains(line, "cache_lookups") })
	}
	if want, got := counts(plainParts.Metrics), counts(tunedParts.Metrics); !slices.Equal(got, want) {
		t.Errorf("the metrics differ\nplain: %q\ntuned: %q", want, got)
	}
}
