package gateway_test

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hotline-go/hotline/examples/gateway"
	"github.com/hotline-go/hotline/examples/gateway/internal/traffic"
)

// warmUp is the number of requests that fill the cache before anything is measured.
const warmUp = 50_000

var rounds = flag.Int("rounds", 1, "how many times the versions take turns")

// interleave runs a benchmark of each version in turn, so that both meet the same
// noise. It calls setUp once for each, and runs what that returns in every round.
func interleave(b *testing.B, setUp func(*testing.B, version) func(*testing.B)) {
	ready := map[string]func(*testing.B){}
	for round := range *rounds {
		for i := range versions {
			v := versions[(i+round)%len(versions)]
			name := "version=" + v.name
			if *rounds > 1 {
				name += "/round=" + strconv.Itoa(round)
			}
			b.Run(name, func(b *testing.B) {
				if ready[v.name] == nil {
					ready[v.name] = setUp(b, v)
				}
				b.ResetTimer()
				ready[v.name](b)
			})
		}
	}
}

// BenchmarkHandler plays the mix to the handler alone: no sockets, no parsing of
// HTTP, and a backend in memory.
func BenchmarkHandler(b *testing.B) {
	interleave(b, func(b *testing.B, v version) func(*testing.B) {
		c := newConfig(time.Now)
		handler, mix := gateway.New(c, v.parts(c)), prepare(b, traffic.Mix(key, 4*warmUp))
		p := newPlayer(handler)
		for i := range warmUp {
			p.play(b, &mix[i])
		}
		var players atomic.Int64
		return func(b *testing.B) {
			b.ReportAllocs()
			b.RunParallel(func(pb *testing.PB) {
				p := newPlayer(handler)
				for i := int(players.Add(1)) * (warmUp + 1237); pb.Next(); i++ {
					p.play(b, &mix[i%len(mix)])
				}
			})
		}
	})
}

// A prepared request shares what it can with the others, so that the benchmark's
// own heap stays small beside the gateway's.
type prepared struct {
	method, body string
	url          *url.URL
	header       http.Header
	status       int
}

func prepare(b *testing.B, mix []traffic.Request) []prepared {
	urls, headers := map[string]*url.URL{}, map[string]http.Header{}
	all := make([]prepared, len(mix))
	for i, r := range mix {
		if urls[r.Target] == nil {
			u, err := url.ParseRequestURI(r.Target)
			if err != nil {
				b.Fatal(err)
			}
			urls[r.Target] = u
		}
		if headers[r.Token] == nil {
			headers[r.Token] = http.Header{"Authorization": {"Bearer " + r.Token}, "Accept": {"application/json"}, "User-Agent": {"shop-app/4.2"}}
		}
		all[i] = prepared{r.Method, r.Body, urls[r.Target], headers[r.Token], r.Status}
	}
	return all
}

// A player stands for one connection, and allocates nothing.
type player struct {
	handler http.Handler
	request http.Request
	body    strings.Reader
	closer  io.ReadCloser
	header  http.Header
	status  int
}

func newPlayer(handler http.Handler) *player {
	p := &player{handler: handler, header: http.Header{}}
	p.closer = io.NopCloser(&p.body)
	return p
}

func (p *player) Header() http.Header         { return p.header }
func (p *player) WriteHeader(status int)      { p.status = status }
func (p *player) Write(b []byte) (int, error) { return len(b), nil }

func (p *player) play(b *testing.B, r *prepared) {
	clear(p.header)
	p.status = http.StatusOK
	p.body.Reset(r.body)
	p.request = http.Request{
		Method: r.method, URL: r.url, Header: r.header, Host: "shop.example", RemoteAddr: "192.0.2.1:1234",
		Body: p.closer, ContentLength: int64(len(r.body)),
	}
	p.handler.ServeHTTP(p, &p.request)
	if p.status != r.status {
		b.Errorf("%s %s: status %d, want %d", r.method, r.url, p.status, r.status)
	}
}

// BenchmarkLoopback plays the mix over TCP to the gateway's own process. The CPU
// time is that process's, in user and kernel mode, as its metrics give it.
func BenchmarkLoopback(all *testing.B) {
	binary := build(all)
	interleave(all, func(b *testing.B, v version) func(*testing.B) {
		s := start(all, binary, v.flags...)
		s.send(b, warmUp)
		return func(b *testing.B) {
			before := s.metrics(b)
			b.ResetTimer()
			latencies := s.send(b, b.N)
			b.StopTimer()
			after := s.metrics(b)
			grew := func(series string) float64 { return after[series] - before[series] }
			hits, misses := grew(`gateway_cache_lookups_total{result="hit"}`), grew(`gateway_cache_lookups_total{result="miss"}`)
			b.ReportMetric(float64(b.N)/grew("process_cpu_seconds_total"), "req/cpu-s")
			b.ReportMetric(float64(traffic.Percentile(latencies, 99)), "p99-ns")
			b.ReportMetric(100*hits/(hits+misses), "hit-%")
			b.ReportMetric(after["process_resident_memory_bytes"], "rss-B")
		}
	})
}

func build(t testing.TB) string {
	binary := filepath.Join(t.TempDir(), "gateway")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	if out, err := exec.Command("go", "build", "-o", binary, "./cmd/gateway").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return binary
}

// A service is a running gateway, with a backend and customers.
type service struct {
	api, admin string
	sender     *traffic.Sender
}

func start(t testing.TB, binary string, flags ...string) *service {
	backend := httptest.NewServer(shop())
	t.Cleanup(backend.Close)
	cmd := exec.CommandContext(t.Context(), binary, append(flags, "-listen", "127.0.0.1:0", "-admin", "0", "-backend", backend.URL)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GATEWAY_KEY="+string(key)), os.Stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // The context has killed it by then.
	s := new(service)
	if _, err := fmt.Fscanf(out, "API %s admin %s\n", &s.api, &s.admin); err != nil {
		t.Fatalf("the gateway did not start: %v", err)
	}
	if s.sender, err = traffic.Dial(strings.TrimPrefix(s.api, "http://"), key); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.sender.Close)
	return s
}

func (s *service) send(t testing.TB, n int) []time.Duration {
	latencies, err := s.sender.Send(t.Context(), n)
	if err != nil {
		t.Fatal(err)
	}
	return latencies
}

// metrics returns the value of each series, by its name and labels.
func (s *service) metrics(t testing.TB) map[string]float64 {
	response, err := http.Get(s.admin + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	values := map[string]float64{}
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		series, text, _ := strings.Cut(lines.Text(), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			values[series] = value
		}
	}
	return values
}
