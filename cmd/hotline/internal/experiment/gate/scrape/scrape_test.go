package scrape

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/config"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// A fake is a service that answers at once. Each of its counts rises by one
// step every time that it is read.
type fake struct {
	scrapes, allocs, connections atomic.Int64
	override                     map[string]http.HandlerFunc
}

func writeProfile(w io.Writer, sampleType string, value int64) {
	name, unit, _ := strings.Cut(sampleType, "/")
	f := &profile.Function{ID: 1, Name: "sync.(*Mutex).Unlock"}
	l := &profile.Location{ID: 1, Line: []profile.Line{{Function: f}}}
	_ = (&profile.Profile{
		SampleType: []*profile.ValueType{{Type: name, Unit: unit}}, Function: []*profile.Function{f}, Location: []*profile.Location{l},
		Sample: []*profile.Sample{{Location: []*profile.Location{l}, Value: []int64{value}}},
	}).Write(w)
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	endpoint := strings.TrimPrefix(r.URL.Path, "/debug/pprof")
	if handler := f.override[endpoint]; handler != nil {
		handler(w, r)
		return
	}
	switch endpoint {
	case "/metrics":
		n := f.scrapes.Add(1)
		fmt.Fprintf(w, "http_requests_total{code=\"200\"} %d\nhttp_requests_total{code=\"503\"} %d\n", 90*n, 10*n)
	case "/profile":
		writeProfile(w, "cpu/nanoseconds", 1e9)
	case "/allocs":
		writeProfile(w, "alloc_space/bytes", 1000*f.allocs.Add(1))
	case "/goroutine":
		writeProfile(w, "goroutine/count", 7)
	case "/mutex":
		fmt.Fprint(w, "--- mutex:\nsampling period=0\n")
	case "/cmdline":
	default:
		http.NotFound(w, r)
	}
}

func start(t *testing.T, f *fake) string {
	server := httptest.NewUnstartedServer(f)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			f.connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

// watch returns a pair whose canary is at url, with windows too short to wait for.
func watch(t *testing.T, url, metricsURL string) (Pair, *config.Config) {
	t.Helper()
	cfg := config.Default()
	cfg.Windows, cfg.Window, cfg.Timeout = 2, time.Millisecond, time.Minute
	s, err := New(url, metricsURL, cfg)
	if err != nil {
		t.Fatal(err)
	}
	return Pair{Base: Source{Side: new(window.Side)}, Canary: Live(s)}, cfg
}

func advance(t *testing.T, p Pair, times int) *window.Window {
	t.Helper()
	for range times {
		if err := p.Advance(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	return p.Canary.Side.Windows[len(p.Canary.Side.Windows)-1]
}

func TestWindowsHoldWhatChanged(t *testing.T) {
	f := new(fake)
	p, _ := watch(t, start(t, f), "")
	advance(t, p, 2)
	before := f.connections.Load()
	w := advance(t, p, 1)
	got := fmt.Sprint(len(p.Canary.Side.Windows), w.Requests, w.Metrics[window.Errors].Value, w.Profiles[window.CPU].Total(),
		w.Profiles[window.Allocations].Total(), w.Profiles[window.Allocations].Work, w.Profiles[window.Goroutines].Total())
	if want := "2 100 0.1 1 1000 100 7"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, ok := w.Metrics[window.CPUWait]; !ok || !strings.Contains(w.Missing["locks"], "SetMutexProfileFraction") {
		t.Errorf("metrics %v, missing %q", w.Metrics, w.Missing)
	}
	if f.connections.Load() < before+2 {
		t.Error("a connection outlived its window, and would not notice a new instance")
	}
}

func TestTheGateCountsItsOwnRequests(t *testing.T) {
	var seen atomic.Int64
	f := &fake{override: map[string]http.HandlerFunc{"/metrics": func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "http_requests_total{code=\"200\"} %d\n", seen.Load())
	}}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.Add(1)
		f.ServeHTTP(w, r)
	}))
	defer server.Close()
	p, _ := watch(t, server.URL, "")
	if w := advance(t, p, 2); w.Observer.Requests != w.Requests-1 { // all but the scrape
		t.Errorf("%v of %v requests were taken for the gate's", w.Observer.Requests, w.Requests)
	}
}

func TestResetDropsTheWindows(t *testing.T) {
	for want, counter := range map[string]func(*fake) *atomic.Int64{
		"http_requests_total was reset": func(f *fake) *atomic.Int64 { return &f.scrapes },
		"allocations profile was reset": func(f *fake) *atomic.Int64 { return &f.allocs },
	} {
		f := new(fake)
		p, _ := watch(t, start(t, f), "")
		advance(t, p, 2)
		counter(f).Store(0)
		if err := p.Advance(t.Context()); err == nil || !strings.Contains(err.Error(), want) || len(p.Canary.Side.Windows) > 0 {
			t.Errorf("got %v and %d windows, want %q", err, len(p.Canary.Side.Windows), want)
		}
		if w := advance(t, p, 1); w.Requests != 100 {
			t.Errorf("after the reset a window has %v requests", w.Requests)
		}
	}
}

func TestBadServices(t *testing.T) {
	elsewhere := new(fake)
	redirect := http.RedirectHandler(start(t, elsewhere), http.StatusFound).ServeHTTP
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	body := func(data []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) }
	}
	for _, tc := range []struct {
		endpoint string
		handler  http.HandlerFunc
		want     string
	}{
		{"/profile", redirect, "redirects are not followed"},
		{"/profile", status(500), "only one CPU profile"},
		{"/profile", body(nil), "cannot be used"},
		{"/profile", func(w http.ResponseWriter, _ *http.Request) { writeProfile(w, "alloc_space/bytes", 1) }, "another type"},
		{"/mutex", status(404), "net/http/pprof"},
		{"/allocs", body([]byte("<html><body>")), "HTML page"},
		// Without metrics a window is still taken, and says why it has none.
		{"/metrics", redirect, "redirects are not followed"},
		{"/metrics", status(404), "address of its Prometheus metrics"},
		{"/metrics", body(bytes.Repeat([]byte("# 45678\n"), 3<<20)), "limit of 16 MiB"},
	} {
		url := start(t, &fake{override: map[string]http.HandlerFunc{tc.endpoint: tc.handler}})
		p, _ := watch(t, strings.Replace(url, "//", "//user:secret@", 1), "")
		got := fmt.Sprint(p.Advance(t.Context()))
		if tc.endpoint == "/metrics" {
			got = p.Canary.Side.Missing(window.Errors)
		}
		if !strings.Contains(got, tc.want) || strings.Contains(got+p.Canary.Side.Name, "secret") {
			t.Errorf("%s: got %q, want %q", tc.endpoint, got, tc.want)
		}
	}
	if elsewhere.connections.Load() > 0 {
		t.Error("a redirect was followed")
	}
}

func TestSlowAndInterrupted(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	p, cfg := watch(t, start(t, &fake{override: map[string]http.HandlerFunc{"/mutex": hang}}), "")
	cfg.Timeout = 20 * time.Millisecond
	if err := p.Advance(t.Context()); err == nil || !strings.Contains(err.Error(), "canary could not be measured") || !strings.Contains(err.Error(), "took more than 20ms") {
		t.Errorf("a slow service gave %v", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	p, cfg = watch(t, start(t, &fake{override: map[string]http.HandlerFunc{"/cmdline": func(http.ResponseWriter, *http.Request) { cancel() }}}), "")
	cfg.Window = time.Hour
	if err := p.Advance(ctx); err == nil {
		t.Error("an interrupted window was kept")
	}
}

func TestWhereMetricsAreSought(t *testing.T) {
	var asked atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.CompareAndSwap("", r.URL.RequestURI())
		http.NotFound(w, r)
	}))
	defer server.Close()
	for _, tc := range []struct{ pprof, metrics, want string }{
		{"", "", "/metrics"},
		{"/shop/debug/pprof/heap?key=1", "", "/shop/metrics?key=1"},
		{"/admin/pprof", "", "/metrics"},
		{"/x", "/", "/metrics"},
		{"", "/stats/prometheus", "/stats/prometheus"},
		{"", "/prom/", "/prom/"},
	} {
		if tc.metrics != "" {
			tc.metrics = server.URL + tc.metrics
		}
		asked.Store("")
		p, _ := watch(t, server.URL+tc.pprof, tc.metrics)
		if err := p.Advance(t.Context()); err == nil || asked.Load() != tc.want {
			t.Errorf("%+v: asked for %s (%v)", tc, asked.Load(), err)
		}
	}
}
